package dev.portfire.fleet;

import dev.portfire.store.Store;
import java.time.Duration;
import java.util.List;

/** Objects that no record names any more. Deleting one so needs only the database. */
public record Trash(Store store, Bucket bucket) {
  private static final int BATCH = 200;

  /** An upload that was under way may add to it, so it is emptied once more after so long. */
  private static final Duration LINGERS = Duration.ofHours(1);

  /** Follows a WITH whose rows, named gone, have a prefix. */
  public static final String THROW_AWAY =
      " INSERT INTO trash SELECT prefix, now_ms() FROM gone ON CONFLICT DO NOTHING";

  public void empty() {
    List<String> prefixes;
    do {
      prefixes =
          store.column(
              String.class, "SELECT prefix FROM trash WHERE due_at <= now_ms() LIMIT ?", BATCH);
      for (String prefix : prefixes) {
        bucket.deleteAll(prefix, _ -> true);
        if (store.change(
                "UPDATE trash SET due_at = now_ms() + ?, emptied = true WHERE prefix = ? AND NOT"
                    + " emptied",
                LINGERS.toMillis(),
                prefix)
            == 0) {
          store.change("DELETE FROM trash WHERE prefix = ?", prefix);
        }
      }
    } while (prefixes.size() == BATCH);
  }
}
