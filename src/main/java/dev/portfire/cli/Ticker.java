package dev.portfire.cli;

import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Tells a terminal on stderr how long something has taken, from the first second on. */
final class Ticker implements Closeable {
  private static final Duration EVERY = Duration.ofSeconds(1);

  private final String what;
  private final CountDownLatch over = new CountDownLatch(1);
  private int width;

  Ticker(String what) {
    this.what = what;
    if (Tty.isOn(2)) {
      Thread.ofPlatform().daemon().start(this::tick);
    }
  }

  /** One call to the daemon that may take long. */
  static Map<String, Object> call(String method, String path, Map<String, ?> fields)
      throws IOException {
    RemoteService daemon = RemoteService.require();
    try (var _ = new Ticker("waiting for the daemon")) {
      return daemon.call(method, path, fields);
    }
  }

  private void tick() {
    try {
      for (long seconds = 1; !over.await(EVERY.toMillis(), TimeUnit.MILLISECONDS); seconds++) {
        show("portfire: " + what + ": " + seconds + " s");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void show(String line) {
    if (over.getCount() > 0) {
      System.err.print("\r" + line);
      width = line.length();
    }
  }

  @Override
  public synchronized void close() {
    over.countDown();
    if (width > 0) {
      System.err.print("\r" + " ".repeat(width) + "\r");
    }
  }
}
