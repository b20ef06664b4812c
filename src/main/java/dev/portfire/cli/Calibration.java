package dev.portfire.cli;

import dev.portfire.model.Limit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Proposes limits from what runs have used. */
final class Calibration {
  /** With fewer, the 99th percentile is only the largest. */
  static final int ENOUGH = 100;

  /** A limit, where a result has what was used of it, and how many of those make one of its own. */
  private record Gauge(Limit limit, String path, long unit, long least) {}

  private static final List<Gauge> GAUGES =
      List.of(
          new Gauge(Limit.TIMEOUT_MS, "usage.wall_ms", 1, 1000),
          new Gauge(Limit.CPU_MS, "usage.cpu_ms", 1, 1000),
          new Gauge(Limit.MEMORY_MIB, "usage.peak_memory_bytes", 1 << 20, 32));

  /**
   * One limit's distribution.
   *
   * @param cutOff how many runs hit the limit that they had
   */
  record Row(
      String limit,
      int samples,
      long p50,
      long p90,
      long p99,
      long max,
      long cutOff,
      long proposed) {
    Map<String, Object> fields() {
      return Map.of(
          "limit",
          limit,
          "samples",
          samples,
          "p50",
          p50,
          "p90",
          p90,
          "p99",
          p99,
          "max",
          max,
          "cut_off",
          cutOff,
          "proposed",
          proposed);
    }
  }

  private final Map<Gauge, List<Long>> used = new LinkedHashMap<>();
  private final Map<Gauge, Long> cutOff = new LinkedHashMap<>();

  static boolean proposes(Limit limit) {
    return GAUGES.stream().anyMatch(gauge -> gauge.limit() == limit);
  }

  /** Returns whether its program ran to an end of its own, or to a limit. */
  boolean add(Object run) {
    if (!Trees.at(run, "status")
        .orElse("")
        .toString()
        .matches("exited|signalled|timed_out|out_of_memory")) {
      return false;
    }
    for (Gauge gauge : GAUGES) {
      if (Trees.at(run, gauge.path()).isPresent()) {
        used.computeIfAbsent(gauge, _ -> new ArrayList<>())
            .add(Math.ceilDiv(Trees.number(run, gauge.path()), gauge.unit()));
        cutOff.merge(
            gauge,
            Trees.list(run, "limits_hit").contains(gauge.limit().word()) ? 1L : 0L,
            Long::sum);
      }
    }
    return true;
  }

  List<Row> rows(double factor, ToLongFunction<Limit> ceilings) {
    return used.entrySet().stream()
        .map(
            each ->
                row(
                    each.getKey(),
                    each.getValue().stream().sorted().toList(),
                    factor,
                    ceilings.applyAsLong(each.getKey().limit())))
        .toList();
  }

  private Row row(Gauge gauge, List<Long> sorted, double factor, long ceiling) {
    long p99 = percentile(sorted, 99);
    return new Row(
        gauge.limit().word(),
        sorted.size(),
        percentile(sorted, 50),
        percentile(sorted, 90),
        p99,
        sorted.getLast(),
        cutOff.getOrDefault(gauge, 0L),
        Math.min(Math.max((long) Math.ceil(factor * p99), gauge.least()), ceiling));
  }

  /** By nearest rank. */
  private static long percentile(List<Long> sorted, int percent) {
    return sorted.get(Math.ceilDiv(sorted.size() * percent, 100) - 1);
  }

  static List<String> warnings(List<Row> rows) {
    List<String> warnings = new ArrayList<>();
    int samples = rows.getFirst().samples();
    if (samples < ENOUGH) {
      warnings.add(
          "there "
              + (samples == 1 ? "is only 1 run" : "are only " + samples + " runs")
              + ", and a 99th percentile needs at least "
              + ENOUGH);
    }
    rows.stream()
        .filter(row -> row.cutOff() > 0)
        .forEach(
            row ->
                warnings.add(
                    row.cutOff()
                        + " of them ran into their "
                        + row.limit()
                        + ", so what they needed is not known, and may be far more"));
    return warnings;
  }
}
