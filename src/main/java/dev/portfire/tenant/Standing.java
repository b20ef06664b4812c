package dev.portfire.tenant;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.util.Map;
import java.util.TreeMap;

/** The reservations that are held. Admission's monitor guards it. */
final class Standing {
  /** Enough for a run of the default size on any back end. */
  private static final long FOR_A_RUN_MIB = 768;

  private final TreeMap<Long, Integer> stages = new TreeMap<>(Map.of(0L, 1));
  private long memoryMib;
  private long heapMib;

  Load total() {
    return new Load(0, memoryMib + stages.lastKey(), heapMib, 0);
  }

  void count(Reservation reservation, int times) {
    memoryMib += times * reservation.memoryMib();
    heapMib += times * reservation.heapMib();
    stages.merge(
        reservation.stagingMib(), times, (old, more) -> old + more == 0 ? null : old + more);
  }

  /** Sandboxes never take so much that no run could start. */
  void requireRoom(Reservation wanted, Load runs, Load capacity, long freeMib) {
    long left =
        Math.min(
            freeMib,
            capacity.memoryMib() - Math.max(runs.memoryMib(), FOR_A_RUN_MIB) - total().memoryMib());
    long needed = wanted.memoryMib() + Math.max(0, wanted.stagingMib() - stages.lastKey());
    if (needed > left) {
      throw new Refusal(
          ErrorCode.NO_ROOM,
          "the VM needs %d MiB of the host's memory, and %d are left for sandboxes"
              .formatted(needed, Math.max(0, left)));
    }
    if (heapMib > 0
        && wanted.heapMib() > 0
        && heapMib + wanted.heapMib() > capacity.heapMib() * 3 / 4) {
      throw new Refusal(
          ErrorCode.NO_ROOM, "the daemon's heap has no room for another sandbox or build");
    }
  }
}
