package dev.portfire.audit;

import dev.portfire.model.Refusal;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Which entries are wanted. */
@Schema
public record AuditQuery(
    @Nullable String tenant,
    @Nullable String keyId,
    @Schema(description = "Such as run.ended.") @Nullable String action,
    @Schema(description = "Such as a run's id.") @Nullable String subject,
    @Nullable Instant from,
    @Schema(description = "Not included.") @Nullable Instant to,
    @Schema(description = "From 1 to 1000; 100 by default.") @Nullable Long limit,
    @Schema(description = "The next_cursor of the page before.") @Nullable String cursor,
    @Schema(description = "By default the oldest come first.") @Nullable Boolean newestFirst) {
  /** Oldest first. */
  public AuditQuery(
      @Nullable String tenant,
      @Nullable String keyId,
      @Nullable String action,
      @Nullable String subject,
      @Nullable Instant from,
      @Nullable Instant to,
      @Nullable Long limit,
      @Nullable String cursor) {
    this(tenant, keyId, action, subject, from, to, limit, cursor, null);
  }

  /** A page of entries. */
  @Schema
  public record AuditPage(List<AuditEntry> entries, @Nullable String nextCursor) {}

  /** Whoever calls this has decided whose entries may be seen: one tenant's, or with null, all. */
  public AuditPage ask(Store store, @Nullable String onlyTenant) {
    long most = Refusal.within("limit", limit, 100, 1, 1000);
    if (cursor != null && !cursor.matches("[0-9]{1,18}")) {
      throw Refusal.invalid("cursor", "is not one that this call gave out");
    }
    boolean backwards = Objects.equals(newestFirst, true);
    var filter =
        new Rows.Filter()
            .and("tenant = ?", onlyTenant)
            .and("key_id = ?", keyId)
            .and("action = ?", action)
            .and("subject = ?", subject)
            .and("happened_at >= ?", Rows.millis(from))
            .and("happened_at < ?", Rows.millis(to))
            .and(backwards ? "seq < ?" : "seq > ?", cursor == null ? null : Long.valueOf(cursor));
    List<AuditEntry> found =
        store.scan(
            onlyTenant,
            database ->
                filter
                    .select(
                        database,
                        "SELECT * FROM audit",
                        "ORDER BY seq " + (backwards ? "DESC" : "ASC") + " LIMIT " + (most + 1))
                    .map((row, _) -> AuditEntry.read(row))
                    .list());
    return found.size() <= most
        ? new AuditPage(found, null)
        : new AuditPage(
            found.subList(0, (int) most), Long.toString(found.get((int) most - 1).seq()));
  }
}
