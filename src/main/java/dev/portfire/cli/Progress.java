package dev.portfire.cli;

import dev.portfire.model.Deadline;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Locale;

/** How much of a copy is done, on stderr. */
final class Progress implements Closeable {
  private static final Duration EVERY = Duration.ofMillis(200);

  private final boolean shown;
  private final long began = System.nanoTime();
  private long total = -1;
  private long done;
  private Deadline next = Deadline.in(Duration.ZERO);

  Progress(boolean shown) {
    this.shown = shown;
  }

  void expect(long bytes) {
    total = bytes;
  }

  void copy(InputStream from, OutputStream to) throws IOException {
    byte[] piece = new byte[256 << 10];
    for (int length; (length = from.read(piece)) >= 0; ) {
      to.write(piece, 0, length);
      done += length;
      if (next.hasPassed()) {
        show();
        next = Deadline.in(EVERY);
      }
    }
  }

  private void show() {
    if (shown) {
      double mib = done / (double) (1 << 20);
      System.err.printf(
          Locale.ROOT,
          "\r%8.1f MiB%s %7.1f MiB/s ",
          mib,
          total > 0 ? "%4d%%".formatted(Math.min(100, done * 100 / total)) : "",
          mib * 1e9 / (System.nanoTime() - began));
    }
  }

  @Override
  public void close() {
    if (shown && done > 0) {
      show();
      System.err.println();
    }
  }
}
