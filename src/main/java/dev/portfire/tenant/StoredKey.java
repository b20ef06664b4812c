package dev.portfire.tenant;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.Word;
import dev.portfire.store.Rows;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * A key's row. A secret has 160 random bits, so its plain SHA-256 gives nothing away.
 *
 * @param previousHash of the secret before the last rotation, which works until {@code
 *     previousUntil}
 */
record StoredKey(
    ApiKey key, String hash, @Nullable String previousHash, @Nullable Instant previousUntil) {
  static List<StoredKey> readAll(Handle database) {
    return where(database, new Rows.Filter());
  }

  static Optional<StoredKey> find(Handle database, String id) {
    return where(database, new Rows.Filter().and("id = ?", id)).stream().findFirst();
  }

  /** What a change must not undo. */
  String standing() {
    return hash + " " + (key.revokedAt() != null);
  }

  private static List<StoredKey> where(Handle database, Rows.Filter filter) {
    return filter
        .select(database, "SELECT * FROM api_keys", "")
        .map(
            (row, _) ->
                new StoredKey(
                    new ApiKey(
                        row.getString("id"),
                        row.getString("tenant"),
                        row.getString("name"),
                        Arrays.stream(row.getString("scopes").split(" ", -1))
                            .map(word -> Word.parse(Scope.class, "scopes", word))
                            .toList(),
                        Rows.time(row, "created_at"),
                        Rows.timeOrNull(row, "expires_at"),
                        Rows.timeOrNull(row, "revoked_at"),
                        null),
                    row.getString("hash"),
                    row.getString("previous_hash"),
                    Rows.timeOrNull(row, "previous_until")))
        .list();
  }

  void save(Handle transaction) {
    delete(transaction);
    transaction.execute(
        "INSERT INTO api_keys VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        key.id(),
        key.tenant(),
        key.name(),
        scopeWords(),
        hash,
        previousHash,
        Rows.millis(previousUntil),
        key.createdAt().toEpochMilli(),
        Rows.millis(key.expiresAt()),
        Rows.millis(key.revokedAt()));
  }

  void delete(Handle transaction) {
    transaction.execute("DELETE FROM api_keys WHERE id = ?", key.id());
  }

  String scopeWords() {
    return key.scopes().stream().map(Scope::word).collect(joining(" "));
  }

  Stream<String> hashes() {
    return Stream.concat(Stream.of(hash), Stream.ofNullable(previousHash));
  }

  boolean accepts(String given, Instant now) {
    return given.equals(hash)
        || (given.equals(previousHash) && previousUntil != null && now.isBefore(previousUntil));
  }
}
