package dev.portfire.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.jr.ob.JSON;
import dev.portfire.model.Digests;
import dev.portfire.store.Rows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jdbi.v3.core.Handle;

/** An event in its place in the chain. */
@Schema
public record AuditEntry(
    long seq,
    Instant at,
    String tenant,
    String keyId,
    String action,
    String subject,
    String outcome,
    Map<String, String> detail,
    String hash) {
  static final String NO_HASH = "0".repeat(64);
  static final String INSERT = "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";

  static AuditEntry after(long seq, String hash, Instant at, Event event) {
    Function<String, AuditEntry> entry =
        own ->
            new AuditEntry(
                seq + 1,
                at,
                event.tenant(),
                event.keyId(),
                event.action(),
                event.subject(),
                event.outcome(),
                new TreeMap<>(event.detail()),
                own);
    return entry.apply(entry.apply("").hashAfter(hash));
  }

  /** Each field comes with its length, so that no two entries have the same bytes. */
  String hashAfter(String previous) {
    List<String> fields =
        new ArrayList<>(
            List.of(
                previous,
                Long.toString(seq),
                Long.toString(at.toEpochMilli()),
                tenant,
                keyId,
                action,
                subject,
                outcome));
    new TreeMap<>(detail).forEach((name, value) -> Collections.addAll(fields, name, value));
    return Digests.of(
        fields.stream()
            .map(field -> field.getBytes(UTF_8).length + ":" + field)
            .collect(joining()));
  }

  void insert(Handle database, Seal seal) {
    database.execute(INSERT, columns(seal));
  }

  Object[] columns(Seal seal) {
    try {
      return new Object[] {
        seq,
        at.toEpochMilli(),
        tenant,
        keyId,
        action,
        subject,
        outcome,
        JSON.std.asString(detail),
        hash,
        seal.of(this)
      };
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static AuditEntry read(ResultSet row) throws SQLException {
    Map<String, String> detail = new TreeMap<>();
    try {
      Map<String, Object> stored = JSON.std.mapFrom(row.getString("detail"));
      requireNonNull(stored).forEach((name, value) -> detail.put(name, String.valueOf(value)));
    } catch (IOException | RuntimeException edited) {
      detail.put("unreadable", row.getString("detail"));
    }
    return new AuditEntry(
        row.getLong("seq"),
        Rows.time(row, "happened_at"),
        row.getString("tenant"),
        row.getString("key_id"),
        row.getString("action"),
        row.getString("subject"),
        row.getString("outcome"),
        detail,
        row.getString("hash"));
  }
}
