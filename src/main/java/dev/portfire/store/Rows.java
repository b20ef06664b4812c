package dev.portfire.store;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.statement.Query;
import org.jspecify.annotations.Nullable;

/** What every table's owner needs: times, and filters that may be absent. */
public final class Rows {
  private Rows() {}

  public static Instant time(ResultSet row, String column) throws SQLException {
    return Instant.ofEpochMilli(row.getLong(column));
  }

  public static @Nullable Instant timeOrNull(ResultSet row, String column) throws SQLException {
    return row.getObject(column) == null ? null : time(row, column);
  }

  public static @Nullable Long millis(@Nullable Instant time) {
    return time == null ? null : time.toEpochMilli();
  }

  /** A WHERE clause. Its text is only ever ours; values are bound. */
  public static final class Filter {
    private final StringBuilder clause = new StringBuilder(" WHERE 1 = 1");
    private final List<Object> values = new ArrayList<>();

    /** Does nothing when there is no value. */
    public Filter and(String condition, @Nullable Object value) {
      if (value != null) {
        clause.append(" AND ").append(condition);
        values.addAll(value instanceof List<?> several ? several : List.of(value));
      }
      return this;
    }

    public Query select(Handle database, String before, String after) {
      return database.select(before + clause + " " + after, values.toArray());
    }
  }
}
