package dev.portfire.gate;

import dev.portfire.model.Deadline;

/** Long work on a virtual thread keeps its carrier until it gives way. */
final class Turns {
  private Turns() {}

  /**
   * @throws Patterns.TooSlow at the deadline
   */
  @SuppressWarnings("ThreadPriorityCheck") // for a virtual thread, it is no mere hint
  static void pause(Deadline deadline) {
    if (deadline.hasPassed()) {
      throw new Patterns.TooSlow();
    }
    Thread.yield();
  }
}
