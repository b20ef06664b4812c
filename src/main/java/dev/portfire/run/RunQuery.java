package dev.portfire.run;

import dev.portfire.model.Refusal;
import dev.portfire.model.Word;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Which runs are wanted, newest first. */
@Schema
public record RunQuery(
    @Nullable String tenant,
    @Nullable String keyId,
    @Nullable String status,
    @Schema(description = "Pairs that a run's metadata must have.")
        @Nullable Map<String, String> metadata,
    @Schema(description = "Of its acceptance.") @Nullable Instant from,
    @Schema(description = "Not included.") @Nullable Instant to,
    @Schema(description = "From 1 to 1000; 100 by default.") @Nullable Long limit,
    @Schema(description = "The next_cursor of the page before.") @Nullable String cursor) {

  /** Runs, without their output. */
  @Schema
  public record RunPage(List<RunResult> runs, @Nullable String nextCursor) {}

  /** One run. */
  @Schema
  public record GetRunRequest(
      @Nullable String id,
      @Schema(description = "Waits this long for its end: at most 60000.") @Nullable Long waitMs) {}

  RunPage ask(Store store, @Nullable String onlyTenant) {
    long most = Refusal.within("limit", limit, 100, 1, 1000);
    Rows.Filter filter = filter().and("tenant = ?", onlyTenant);
    return store.scan(
        onlyTenant,
        database ->
            filter
                .select(
                    database,
                    "SELECT * FROM runs",
                    "ORDER BY created_at DESC, id DESC LIMIT " + (most + 1))
                .map((row, _) -> RunRow.read(row).run())
                .withIterator(runs -> page(runs, most)));
  }

  private Rows.Filter filter() {
    var filter =
        new Rows.Filter()
            .and("key_id = ?", keyId)
            .and(
                "status = ?",
                status == null ? null : Word.parse(RunResult.Status.class, "status", status).word())
            .and("created_at >= ?", Rows.millis(from))
            .and("created_at < ?", Rows.millis(to));
    return filter.having(metadata, RunRow::lineOf).before(cursor);
  }

  private static RunPage page(Iterator<RunResult> found, long most) {
    List<RunResult> runs = new ArrayList<>();
    for (long bytes = 0;
        found.hasNext() && runs.size() < most && bytes < Rows.MAX_PAGE_BYTES;
        bytes += runs.getLast().weight()) {
      runs.add(found.next());
    }
    return new RunPage(
        runs,
        found.hasNext() ? Rows.cursor(runs.getLast().createdAt(), runs.getLast().id()) : null);
  }
}
