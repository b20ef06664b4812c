package dev.portfire.vmm;

import dev.portfire.model.Patience;
import dev.portfire.model.Watchdog;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** A helper that is our own child. It is started again if it dies; its jails outlive it. */
final class HelperProcess implements Closeable {
  private final ProcessBuilder command;
  private final Patience patience;
  private @Nullable Process process;
  private boolean closed;

  HelperProcess(ProcessBuilder command, Patience patience) {
    this.command = command;
    this.patience = patience;
  }

  synchronized void ensureRunning() throws IOException {
    if (closed || (process != null && process.isAlive())) {
      return;
    }
    if (process != null) {
      Logger.getLogger(HelperProcess.class.getName())
          .warning("the helper died, and is started again");
    }
    Process started = command.start();
    try (InputStream output = started.getInputStream();
        var _ = new Watchdog(patience.answer(), started::destroyForcibly)) {
      String first = Sockets.readLine(output, 4096);
      if (!first.equals("ready")) {
        throw new Helper.Failure(first.replaceFirst("^error ", ""));
      }
    }
    process = started;
  }

  @Override
  public synchronized void close() throws IOException {
    closed = true;
    if (process != null) {
      process.getOutputStream().close();
    }
  }
}
