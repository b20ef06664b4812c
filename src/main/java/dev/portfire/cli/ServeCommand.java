package dev.portfire.cli;

import dev.portfire.daemon.Daemon;
import dev.portfire.daemon.Settings;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "serve",
    header = "Serves REST and gRPC on one port, in the foreground.",
    description =
        "The first start writes an admin key to admin.key in the home. On SIGTERM or SIGINT it"
            + " takes no more runs, gives those under way a minute (drain-ms) to end, and destroys"
            + " every VM.")
final class ServeCommand implements Callable<Integer> {
  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description = "Default: PORTFIRE_LISTEN, else 127.0.0.1:7411. Port 0 picks a free one.")
  @Nullable String listen;

  @Override
  public Integer call() throws IOException {
    return Daemon.serve(Settings.ofProcess(), Optional.ofNullable(listen), Main.FAILURE);
  }
}
