package dev.portfire.sandbox;

import dev.portfire.model.Deadline;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The processes that have only just been started. A client that starts one and pauses at once
 * expects it to be under way, though its shell may not have come to the command yet.
 */
final class Newcomers {
  private final Duration headStart;
  private final Map<Integer, Deadline> underWayBy = new ConcurrentHashMap<>();

  Newcomers(Duration headStart) {
    this.headStart = headStart;
  }

  void started(int pid) {
    underWayBy.values().removeIf(Deadline::hasPassed);
    underWayBy.put(pid, Deadline.in(headStart));
  }

  void ended(int pid) {
    underWayBy.remove(pid);
  }

  /** What the youngest has left of its head start. */
  Duration headStartLeft() {
    return underWayBy.values().stream()
        .map(Deadline::left)
        .max(Comparator.naturalOrder())
        .filter(Duration::isPositive)
        .orElse(Duration.ZERO);
  }
}
