package dev.portfire.fleet;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * A host, as it presents itself.
 *
 * @param offers each level of isolation: alone, with its processor, and with its VMM as well
 * @param lease how long the others wait before they take its work for lost
 */
public record Member(
    String name, String host, int port, String version, List<String> offers, Duration lease) {
  /** What it has and holds just now. It is idle when nothing would be lost with it. */
  public record Report(
      boolean ready, boolean idle, long capacityMib, long freeMib, long runs, long sandboxes) {
    public static final Report STARTING = new Report(false, false, 0, 0, 0, 0);
  }

  Duration pulse() {
    return Collections.min(List.of(Duration.ofSeconds(1), lease.dividedBy(10)));
  }

  /** For so long after a renewal it trusts what it has in memory. */
  Duration freshness() {
    return lease.dividedBy(3);
  }

  /** So long after a renewal it stops its work. */
  Duration fence() {
    return freshness().multipliedBy(2);
  }
}
