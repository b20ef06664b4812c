package dev.portfire.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Digests;
import dev.portfire.store.Postgres;
import dev.portfire.store.Sql;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import org.jdbi.v3.core.Handle;

/**
 * A fleet's events on their way into the chain. A change's event is still part of its transaction,
 * but no transaction waits for the chain's end: one host links them, many at a time.
 */
record Inbox(Store store, Seal seal) {
  private static final int BATCH = 500;

  private record Letter(long at, Event event) {}

  private record Row(long id, String content, String seal) {}

  /** As the database will give it back. */
  private static String contentOf(Audit.Noted noted) {
    return new String(
        StoredJson.write(new Letter(noted.at().toEpochMilli(), noted.event())).getBytes(UTF_8),
        UTF_8);
  }

  Sql adding(Audit.Noted event) {
    String content = contentOf(event);
    return Sql.of(
        "INSERT INTO audit_inbox (content, seal) SELECT ?, ? " + Sql.IF_FIRST,
        content,
        seal.ofEvent(content));
  }

  /** In one statement. */
  void add(Handle transaction, List<Audit.Noted> events) {
    List<String> contents = events.stream().map(Inbox::contentOf).toList();
    transaction
        .createUpdate("INSERT INTO audit_inbox (content, seal) SELECT * FROM unnest(?, ?)")
        .bindArray(0, String.class, contents)
        .bindArray(1, String.class, contents.stream().map(seal::ofEvent).toList())
        .execute();
  }

  void link(InstantSource clock) {
    for (boolean more = true; more; ) {
      int waiting =
          store
              .column(
                  Integer.class,
                  "SELECT count(*) FROM (SELECT 1 FROM audit_inbox LIMIT ?) AS few",
                  BATCH)
              .getFirst();
      if (waiting > 0) {
        store.write("audit chain", transaction -> linkSome(transaction, clock));
      }
      more = waiting == BATCH;
    }
  }

  private void linkSome(Handle transaction, InstantSource clock) {
    List<Row> rows =
        transaction
            .select(
                "WITH taken AS (DELETE FROM audit_inbox WHERE id = ANY (ARRAY (SELECT id FROM"
                    + " audit_inbox ORDER BY id LIMIT ?)) RETURNING id, content, seal) SELECT *"
                    + " FROM taken ORDER BY id",
                BATCH)
            .map((row, _) -> new Row(row.getLong(1), row.getString(2), row.getString(3)))
            .list();
    Audit.Link last = Audit.newest(transaction);
    try (var batch = transaction.prepareBatch(AuditEntry.INSERT)) {
      for (Row row : rows) {
        Letter letter = open(row, clock);
        AuditEntry entry =
            AuditEntry.after(
                last.seq(),
                last.hash(),
                Instant.ofEpochMilli(letter.at()),
                storable(letter.event()));
        batch.add(entry.columns(seal));
        last = new Audit.Link(entry.seq(), entry.hash());
      }
      batch.execute();
    }
  }

  /** Whoever can write to the database must not get an entry sealed. */
  private Letter open(Row row, InstantSource clock) {
    return seal.ofEvent(row.content()).equals(row.seal())
        ? StoredJson.read(row.content(), Letter.class)
        : new Letter(
            clock.millis(),
            new Event(
                "",
                "",
                "audit.forged",
                "",
                "refused",
                Map.of("sha256", Digests.of(row.content()))));
  }

  private static Event storable(Event event) {
    return new Event(
        event.tenant(),
        event.keyId(),
        event.action(),
        Postgres.storable(event.subject()),
        event.outcome(),
        event.detail());
  }
}
