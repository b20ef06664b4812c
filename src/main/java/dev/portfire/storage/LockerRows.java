package dev.portfire.storage;

import dev.portfire.fleet.Strongbox;
import dev.portfire.fleet.Trash;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.jdbi.v3.core.Handle;

/**
 * A fleet's table of lockers, which has their wrapped keys and says what they have in the bucket.
 */
record LockerRows(Store store, Strongbox strongbox) {
  private static final String MASTERS =
      "SELECT sealed FROM fleet_files WHERE name = '" + Lockers.KEY_FILE + "'";

  /** Each publication is a generation. There is none at first. */
  record Row(Bytes key, long generation) {}

  private MasterKeys masters(byte[] sealed) {
    return new MasterKeys(strongbox.open(Lockers.KEY_FILE, sealed));
  }

  private MasterKeys masters(Handle transaction, String lock) {
    return masters(transaction.select(MASTERS + lock).mapTo(byte[].class).one());
  }

  private static String wrap(MasterKeys masters, String id, byte[] key) {
    try {
      return masters.wrap(id, key);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Optional<byte[]> unwrap(MasterKeys masters, String id, String wrapped) {
    try {
      return masters.unwrap(id, wrapped);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** It is loose. */
  void add(String id, byte[] key) {
    store.writeAlongside(
        transaction ->
            transaction.execute(
                "INSERT INTO lockers VALUES (?, ?, 0, NULL, now_ms())",
                id,
                wrap(masters(transaction, " FOR SHARE"), id, key)));
  }

  /** Empty if it is gone. */
  Optional<Row> find(String id) {
    return store.read(
        database ->
            database
                .select(
                    "SELECT wrapped_key, generation, (" + MASTERS + ") FROM lockers WHERE id = ?",
                    id)
                .map(
                    (row, _) ->
                        new Row(
                            Bytes.wrap(
                                unwrap(masters(row.getBytes(3)), id, row.getString(1))
                                    .orElseThrow(
                                        () ->
                                            new Refusal(
                                                ErrorCode.STORAGE_UNAVAILABLE,
                                                "no storage key opens " + id))),
                            row.getLong(2)))
                .findOne());
  }

  Optional<Manifest> manifest(String id, long generation) {
    return store
        .column(
            String.class,
            "SELECT coalesce(manifest, '') FROM lockers WHERE id = ? AND generation = ?",
            id,
            generation)
        .stream()
        .map(json -> json.isEmpty() ? Manifest.EMPTY : StoredJson.read(json, Manifest.class))
        .findFirst();
  }

  /** Refuses unless it follows that generation. */
  static void advance(Handle transaction, String id, long from, Manifest next) {
    if (transaction.execute(
            "UPDATE lockers SET generation = ? + 1, manifest = ? WHERE id = ? AND generation = ?",
            from,
            StoredJson.write(next),
            id,
            from)
        == 0) {
      throw new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "another host has changed or removed " + id);
    }
  }

  void setLoose(String id, boolean loose) {
    store.change(
        "UPDATE lockers SET loose_since = CASE WHEN ? THEN now_ms() END WHERE id = ?", loose, id);
  }

  /** Those of them that are there. */
  List<String> among(List<String> ids) {
    return ids.isEmpty()
        ? ids
        : store.column(
            String.class,
            "SELECT id FROM lockers WHERE id = ANY (string_to_array(?, ','))",
            String.join(",", ids));
  }

  List<String> looseFor(Duration time) {
    return store.column(
        String.class, "SELECT id FROM lockers WHERE loose_since < now_ms() - ?", time.toMillis());
  }

  /** Its key goes at once, and its objects soon. */
  void remove(String id) {
    store.change(
        "WITH gone AS (DELETE FROM lockers WHERE id = ? RETURNING CAST(? AS TEXT) AS prefix)"
            + Trash.THROW_AWAY,
        id,
        Pieces.prefixOf(id));
  }

  /**
   * All at once, so that there is never more than one master key. Returns how many lockers there
   * are.
   */
  int rewrap() {
    var count = new AtomicInteger();
    store.write(
        transaction -> {
          MasterKeys old = masters(transaction, " FOR UPDATE");
          String fresh = MasterKeys.random();
          var next = new MasterKeys(fresh);
          List<Map.Entry<String, String>> page = List.of();
          do {
            page =
                transaction
                    .select(
                        "SELECT id, wrapped_key FROM lockers WHERE id > ? ORDER BY id LIMIT 500",
                        page.isEmpty() ? "" : page.getLast().getKey())
                    .map((row, _) -> Map.entry(row.getString(1), row.getString(2)))
                    .list();
            try (var batch =
                transaction.prepareBatch("UPDATE lockers SET wrapped_key = ? WHERE id = ?")) {
              for (Map.Entry<String, String> locker : page) {
                unwrap(old, locker.getKey(), locker.getValue())
                    .ifPresent(key -> batch.add(wrap(next, locker.getKey(), key), locker.getKey()));
              }
              count.addAndGet(batch.execute().length);
            }
          } while (!page.isEmpty());
          strongbox.put(transaction, Lockers.KEY_FILE, fresh);
        });
    return count.get();
  }
}
