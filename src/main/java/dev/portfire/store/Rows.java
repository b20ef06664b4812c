package dev.portfire.store;

import dev.portfire.model.Refusal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.statement.Query;
import org.jspecify.annotations.Nullable;

/** What every table's owner needs: times, and filters that may be absent. */
public final class Rows {
  /** A page ends once it has so many. */
  public static final long MAX_PAGE_BYTES = 4 << 20;

  private static final int MAX_PAIRS = 16;

  private Rows() {}

  /** For {@link Filter#before}. */
  public static String cursor(Instant createdAt, String id) {
    return createdAt.toEpochMilli() + "-" + id;
  }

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

    /** Rows whose metadata has a line for each pair. */
    public Filter having(
        @Nullable Map<String, String> metadata, java.util.function.BinaryOperator<String> lineOf) {
      if (metadata != null) {
        if (metadata.size() > MAX_PAIRS) {
          throw Refusal.invalid("metadata", "has over " + MAX_PAIRS + " pairs");
        }
        metadata.forEach((name, value) -> and("instr(metadata, ?) > 0", lineOf.apply(name, value)));
      }
      return this;
    }

    /** Rows that are older than the last of a page. */
    public Filter before(@Nullable String cursor) {
      if (cursor == null) {
        return this;
      }
      if (!cursor.matches("[0-9]{1,18}-[a-z0-9]{20}")) {
        throw Refusal.invalid("cursor", "is not one that this call gave out");
      }
      String[] parts = cursor.split("-", -1);
      return and("(created_at, id) < (?, ?)", List.of(Long.parseLong(parts[0]), parts[1]));
    }

    public Query select(Handle database, String before, String after) {
      return database.select(before + clause + " " + after, values.toArray());
    }
  }
}
