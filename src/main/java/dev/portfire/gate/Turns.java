package dev.portfire.gate;

import dev.portfire.model.Deadline;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * One run's long checks: patterns and schemas. They go one at a time, give way to other virtual
 * threads, and end at a deadline or with the run.
 */
final class Turns {
  private static final Duration LONGEST = Duration.ofSeconds(30);
  private static final ScopedValue<Turn> CURRENT = ScopedValue.newInstance();

  private final Semaphore turn = new Semaphore(1, true);
  private volatile boolean over;

  /** A check that was stopped before it had an answer. */
  static final class GaveUp extends RuntimeException {
    GaveUp(String why) {
      super("could not be checked: " + why);
    }
  }

  private final class Turn {
    final Deadline deadline = Deadline.in(LONGEST);
    int steps;

    void check() {
      if (over || deadline.hasPassed()) {
        throw new GaveUp(over ? "the run is over" : "it took over " + LONGEST.toSeconds() + " s");
      }
    }
  }

  /**
   * @throws GaveUp if the work does not end in time
   */
  <T> T take(Supplier<T> work) {
    var own = new Turn();
    try {
      while (!turn.tryAcquire(1, TimeUnit.SECONDS)) {
        own.check();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new GaveUp("it was interrupted");
    }
    try {
      return ScopedValue.where(CURRENT, own).call(work::get);
    } finally {
      turn.release();
    }
  }

  /** The work of a turn calls this for each small step. */
  static void step() {
    Turn own = CURRENT.get();
    if (++own.steps % 256 == 0) {
      own.check();
      giveWay();
    }
  }

  /** Long work on a virtual thread keeps its carrier until it does this. */
  @SuppressWarnings("ThreadPriorityCheck") // for a virtual thread, it is no mere hint
  static void giveWay() {
    Thread.yield();
  }

  void end() {
    over = true;
  }
}
