package dev.portfire.store;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** A statement with its values. */
public record Sql(String text, List<@Nullable Object> values) {
  /** In a statement that may follow another: it stands for the first having changed a row. */
  public static final String IF_FIRST = "WHERE true";

  public static Sql of(String text, @Nullable Object... values) {
    return new Sql(text, Arrays.asList(values));
  }

  /** Returns how many rows it changed. */
  public int run(Handle transaction) {
    return transaction.execute(text, values.toArray());
  }

  /**
   * PostgreSQL's way to do several in one round trip, which is also one transaction that never
   * waits for its client. Returns whether this one changed a row.
   */
  public boolean runWith(List<Sql> followers, Store store) {
    var whole = new StringBuilder("WITH first AS (" + text + " RETURNING 1)");
    List<@Nullable Object> all = new ArrayList<>(values);
    for (int index = 0; index < followers.size(); index++) {
      Sql follower = followers.get(index);
      whole.append(
          ", next" + index + " AS (" + follower.text.replace(IF_FIRST, "FROM first") + ")");
      all.addAll(follower.values);
    }
    return store.changing(
        database ->
            database
                    .select(whole + " SELECT count(*) FROM first", all.toArray())
                    .mapTo(int.class)
                    .one()
                > 0);
  }
}
