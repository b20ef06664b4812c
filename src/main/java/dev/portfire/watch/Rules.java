package dev.portfire.watch;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;

/** The signs that are suspect whatever a tenant usually does. It is told the time. */
final class Rules {
  private static final long BURST_MS = 10_000;
  private static final int BURST = 100;
  private static final int BLOCKED_CALLS = 4;
  private static final int SCAN = 16;
  private static final int FATAL_FAULTS = 5;
  private static final int HANDLED_FAULTS = 1000;
  private static final long MINING_MS = 60_000;
  private static final int MINING_PERCENT = 80;
  private static final int MINING_CALLS_PER_SECOND = 200;

  /** What happened up to that moment, since the one before. */
  record Stretch(long endMs, long cpuMs, long calls, long denials) {}

  private final long cpuPercent;
  private final Deque<Stretch> recent = new ArrayDeque<>();

  /** Of one core: a miner with one thread gets no more. */
  Rules(long cpuPercent) {
    this.cpuPercent = Math.min(cpuPercent, 100);
  }

  /** Time is counted from the task's start. Those of one second are put together. */
  void add(Stretch next) {
    Stretch last = recent.peekLast();
    if (last != null && last.endMs() / 1000 == next.endMs() / 1000) {
      recent.removeLast();
      recent.add(
          new Stretch(
              next.endMs(),
              last.cpuMs() + next.cpuMs(),
              last.calls() + next.calls(),
              last.denials() + next.denials()));
    } else {
      recent.add(next);
    }
    recent.removeIf(old -> old.endMs() <= next.endMs() - MINING_MS);
  }

  /**
   * The words for each rule that holds, by its name.
   *
   * @param starts how many processes the host has started, each of which may crash once
   */
  Map<String, String> broken(Conduct conduct, long starts) {
    Map<String, String> broken = new LinkedHashMap<>();
    long now = recent.isEmpty() ? 0 : recent.getLast().endMs();
    long denials =
        recent.stream()
            .filter(each -> each.endMs() > now - BURST_MS)
            .mapToLong(Stretch::denials)
            .sum();
    if (denials >= BURST) {
      broken.put("denials", "a burst of denials: " + denials + " within 10 s");
    } else if (conduct.blockedCalls() >= BLOCKED_CALLS) {
      broken.put(
          "denials",
          "a burst of denials: it tried "
              + conduct.blockedCalls()
              + " different forbidden system calls");
    }
    findScan(conduct, broken);
    long fatal = conduct.get(Feature.FAULTS);
    if (fatal - starts >= FATAL_FAULTS || conduct.handledFaults() >= HANDLED_FAULTS) {
      broken.put(
          "faults",
          "repeated memory faults: "
              + fatal
              + " that ended a process, and "
              + conduct.handledFaults()
              + " that were caught");
    }
    long cpuMs = recent.stream().mapToLong(Stretch::cpuMs).sum();
    if (now >= MINING_MS
        && 100 * 100 * cpuMs >= MINING_PERCENT * cpuPercent * MINING_MS
        && 1000 * recent.stream().mapToLong(Stretch::calls).sum()
            <= MINING_CALLS_PER_SECOND * cpuMs) {
      broken.put(
          "mining", "a load like mining: a minute on all of its CPU, with hardly a system call");
    }
    return broken;
  }

  private static void findScan(Conduct conduct, Map<String, String> broken) {
    if (conduct.places().size() < SCAN) {
      return;
    }
    Map<String, Long> ports =
        conduct.places().stream().collect(groupingBy(Conduct::hostOf, counting()));
    Map.Entry<String, Long> most =
        ports.entrySet().stream().max(Map.Entry.comparingByValue()).orElseThrow();
    long addresses = ports.keySet().stream().filter(host -> host.matches("[0-9.]+|\\[.*")).count();
    if (most.getValue() >= SCAN) {
      broken.put("scan", "a scan: it tried " + most.getValue() + " ports of " + most.getKey());
    } else if (addresses >= SCAN) {
      broken.put("scan", "a scan: it tried " + addresses + " addresses that it had no name for");
    } else if (conduct.refusedPlaces() >= SCAN) {
      broken.put(
          "scan",
          "a scan: it tried " + conduct.refusedPlaces() + " destinations that the gate refused");
    }
  }
}
