package dev.portfire.run;

import dev.portfire.model.Refusal;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The runs that were accepted lately, and are over. */
@Schema
public record Activity(
    @Schema(description = "Oldest first. The last is the present one.") List<ActivityStep> steps,
    long stepMs,
    @Schema(description = "Whether there were over 50,000, so that the oldest are left out.")
        boolean truncated) {
  private static final int STEPS = 60;
  private static final int MAX_RUNS = 50_000;

  /** Whose runs, and how far back. */
  @Schema
  public record ActivityQuery(
      @Nullable String tenant,
      @Schema(description = "From 1000 to 3600000; 10000 by default.") @Nullable Long stepMs) {}

  /** Latency is from a run's acceptance to its end, and so includes the program's own time. */
  public record ActivityStep(
      Instant beganAt,
      @Schema(description = "How many runs have each status.") Map<String, Long> verdicts,
      @Nullable Long p50Ms,
      @Nullable Long p99Ms) {}

  private record Ending(long acceptedAt, long tookMs, String status) {}

  static Activity of(Store store, Instant now, ActivityQuery query, @Nullable String onlyTenant) {
    long stepMs = Refusal.within("step_ms", query.stepMs(), 10_000, 1000, 3_600_000);
    long first = now.toEpochMilli() / stepMs - (STEPS - 1);
    var filter =
        new Rows.Filter()
            .and("tenant = ?", onlyTenant)
            .and("created_at >= ? AND ended_at IS NOT NULL", first * stepMs);
    List<Ending> endings =
        store.scan(
            onlyTenant,
            database ->
                filter
                    .select(
                        database,
                        "SELECT created_at, ended_at - created_at, status FROM runs",
                        "ORDER BY created_at DESC LIMIT " + (MAX_RUNS + 1))
                    .map((row, _) -> new Ending(row.getLong(1), row.getLong(2), row.getString(3)))
                    .list());
    Map<Long, List<Ending>> byStep =
        endings.stream()
            .limit(MAX_RUNS)
            .collect(Collectors.groupingBy(each -> each.acceptedAt() / stepMs));
    return new Activity(
        LongStream.range(first, first + STEPS)
            .mapToObj(step -> sumUp(step * stepMs, byStep.getOrDefault(step, List.of())))
            .toList(),
        stepMs,
        endings.size() > MAX_RUNS);
  }

  private static ActivityStep sumUp(long began, List<Ending> endings) {
    long[] times = endings.stream().mapToLong(Ending::tookMs).sorted().toArray();
    return new ActivityStep(
        Instant.ofEpochMilli(began),
        endings.stream()
            .collect(Collectors.groupingBy(Ending::status, TreeMap::new, Collectors.counting())),
        percentile(times, 50),
        percentile(times, 99));
  }

  private static @Nullable Long percentile(long[] sorted, int percent) {
    return sorted.length == 0 ? null : sorted[Math.ceilDiv(sorted.length * percent, 100) - 1];
  }
}
