package dev.portfire.model;

import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;

/** Work that is repeated in the background. A failure is logged once, and tried again next time. */
public final class Chore implements Closeable {
  /** One round. */
  public interface Work {
    void run() throws IOException;
  }

  private final CountDownLatch closing = new CountDownLatch(1);
  private final String name;
  private final Work work;
  private boolean failing;

  private Chore(String name, Work work) {
    this.name = name;
    this.work = work;
  }

  /** The first round begins at once. */
  public static Chore every(Duration pause, String name, Work work) {
    var chore = new Chore(name, work);
    Thread.ofVirtual()
        .name(name)
        .start(
            new FutureTask<>(
                () -> {
                  do {
                    chore.round();
                  } while (!chore.closing.await(pause.toNanos(), TimeUnit.NANOSECONDS));
                  return name;
                }));
    return chore;
  }

  private synchronized void round() {
    try {
      if (closing.getCount() > 0) {
        work.run();
      }
      failing = false;
    } catch (IOException | RuntimeException e) {
      if (!failing) {
        Logger.getLogger(Chore.class.getName()).warning(name + " failed: " + Text.cause(e));
      }
      failing = true;
    }
  }

  /** Waits for a round that is under way. */
  @Override
  public synchronized void close() {
    closing.countDown();
  }
}
