package dev.portfire.pool;

import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Lets runs that found the pool empty start in turns. More cold VMs at once than there are cores
 * only slow each other down, and all of them finish late. It delays, and never refuses.
 */
final class Pace {
  /** A cold program's first steps take about so many times as long as its VM's start. */
  private static final int FIRST_STEPS = 3;

  private final Semaphore turns;
  private final Duration longestWait;

  Pace(int atOnce, Duration longestWait) {
    this.turns = new Semaphore(atOnce, true);
    this.longestWait = longestWait;
  }

  Turn awaitTurn() throws IOException {
    try {
      return new Turn(turns.tryAcquire(longestWait.toNanos(), TimeUnit.NANOSECONDS));
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
  }

  /** It may be closed more than once. */
  final class Turn implements Closeable {
    private final long began = System.nanoTime();
    private final AtomicBoolean held;

    private Turn(boolean held) {
      this.held = new AtomicBoolean(held);
    }

    /** Its VM has started. A program that goes on for long does not keep the turn. */
    void endSoon() {
      var _ =
          new Watchdog(
              Duration.ofNanos(
                  Math.min(FIRST_STEPS * (System.nanoTime() - began), longestWait.toNanos())),
              this::close);
    }

    @Override
    public void close() {
      if (held.getAndSet(false)) {
        turns.release();
      }
    }
  }
}
