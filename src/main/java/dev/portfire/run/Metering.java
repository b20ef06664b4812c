package dev.portfire.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.store.Rows;
import dev.portfire.store.Sql;
import dev.portfire.store.Store;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What each tenant's runs used, by the minute in which they ended. It outlives their records. */
public final class Metering {
  private static final long MINUTE_MS = 60_000;

  /** Both times are rounded down to the minute, so adjacent ranges never overlap. */
  @Schema
  public record UsageQuery(
      @Nullable String tenant,
      @Nullable Instant from,
      @Schema(description = "Not included.") @Nullable Instant to) {}

  /** One tenant's sums, over the runs whose programs started. */
  public record TenantUsage(
      String tenant,
      long runs,
      long wallMs,
      long cpuMs,
      @Schema(description = "Each run's memory_mib times its wall_ms.") long memoryMibMs) {}

  /** Tenants that used nothing are left out. */
  @Schema
  public record UsageReport(
      @Nullable Instant from, @Nullable Instant to, List<TenantUsage> tenants) {}

  private Metering() {}

  /** A lost run is not billed. A compiler is, as part of its run. */
  static Optional<Sql> counting(RunResult run, long memoryMib) {
    RunResult.Usage usage = run.usage();
    if (usage == null) {
      return Optional.empty();
    }
    RunResult.Usage compiler =
        run.compile() == null ? new RunResult.Usage(0, null, null) : run.compile().usage();
    long wallMs = usage.wallMs() + compiler.wallMs();
    return Optional.of(
        Sql.of(
            """
            INSERT INTO usage_minutes SELECT ?, ?, 1, ?, ?, ? WHERE true ON CONFLICT (tenant, began_at) DO UPDATE SET
              runs = usage_minutes.runs + 1, wall_ms = usage_minutes.wall_ms + excluded.wall_ms,
              cpu_ms = usage_minutes.cpu_ms + excluded.cpu_ms,
              memory_mib_ms = usage_minutes.memory_mib_ms + excluded.memory_mib_ms
            """,
            run.tenant(),
            requireNonNull(run.endedAt()).toEpochMilli() / MINUTE_MS * MINUTE_MS,
            wallMs,
            requireNonNullElse(usage.cpuMs(), 0L) + requireNonNullElse(compiler.cpuMs(), 0L),
            memoryMib * wallMs));
  }

  static UsageReport report(Store store, UsageQuery query, @Nullable String onlyTenant) {
    Instant from = query.from() == null ? null : query.from().truncatedTo(ChronoUnit.MINUTES);
    Instant to = query.to() == null ? null : query.to().truncatedTo(ChronoUnit.MINUTES);
    if (from != null && to != null && to.isBefore(from)) {
      throw Refusal.invalid("to", "is before from");
    }
    var filter =
        new Rows.Filter()
            .and("tenant = ?", onlyTenant)
            .and("began_at >= ?", Rows.millis(from))
            .and("began_at < ?", Rows.millis(to));
    return new UsageReport(
        from,
        to,
        store.scan(
            onlyTenant,
            database ->
                filter
                    .select(
                        database,
                        "SELECT tenant, sum(runs), sum(wall_ms), sum(cpu_ms), sum(memory_mib_ms)"
                            + " FROM usage_minutes",
                        "GROUP BY tenant ORDER BY tenant")
                    .map(
                        (row, _) ->
                            new TenantUsage(
                                row.getString(1),
                                row.getLong(2),
                                row.getLong(3),
                                row.getLong(4),
                                row.getLong(5)))
                    .list()));
  }
}
