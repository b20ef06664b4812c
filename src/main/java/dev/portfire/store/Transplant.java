package dev.portfire.store;

import dev.portfire.model.SetupException;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.statement.PreparedBatch;

/** Copies all of a single host's tables into a fleet's. */
public final class Transplant {
  private static final int BATCH_ROWS = 500;
  private static final int BATCH_BYTES = 8 << 20;

  private Transplant() {}

  /** Returns how many rows each table has. */
  public static Map<String, Long> copy(Store from, Handle transaction) {
    Map<String, Long> counts = new LinkedHashMap<>();
    for (String table :
        from.column(
            String.class,
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'flyway%' AND"
                + " name NOT LIKE 'sqlite%' ORDER BY name = 'run_contents', name")) {
      for (long last = Long.MIN_VALUE, before = 0; last != before; ) {
        before = last;
        last = copyAfter(last, table, from, transaction);
      }
      String count = "SELECT count(*) FROM " + table;
      long rows = transaction.select(count).mapTo(long.class).one();
      if (rows != from.column(Long.class, count).getFirst()) {
        throw new SetupException(
            "the table " + table + " did not arrive whole, so nothing was moved");
      }
      counts.put(table, rows);
    }
    return counts;
  }

  /** One batch. Returns the last row's number. */
  private static long copyAfter(long after, String table, Store from, Handle transaction) {
    return from.read(
        source ->
            source
                .select(
                    "SELECT rowid, * FROM " + table + " WHERE rowid > ? ORDER BY rowid LIMIT ?",
                    after,
                    BATCH_ROWS)
                .scanResultSet(
                    (results, context) -> {
                      try (context) {
                        return insert(results.get(), after, table, transaction);
                      }
                    }));
  }

  private static long insert(ResultSet rows, long after, String table, Handle transaction)
      throws SQLException {
    ResultSetMetaData columns = rows.getMetaData();
    int count = columns.getColumnCount() - 1;
    long last = after;
    try (PreparedBatch batch =
        transaction.prepareBatch(
            "INSERT INTO "
                + table
                + " VALUES ("
                + String.join(", ", Collections.nCopies(count, "?"))
                + ")")) {
      for (long bytes = 0; bytes < BATCH_BYTES && rows.next(); batch.add()) {
        last = rows.getLong(1);
        for (int at = 0; at < count; at++) {
          int column = at + 2;
          switch (columns.getColumnTypeName(column)) {
            case "BOOLEAN" -> batch.bind(at, rows.getBoolean(column));
            case "BLOB" -> {
              byte[] content = rows.getBytes(column);
              bytes += content.length;
              batch.bind(at, content);
            }
            case "TEXT" -> {
              String text = rows.getString(column);
              bytes += text == null ? 0 : text.length();
              batch.bind(at, text);
            }
            default ->
                batch.bind(
                    at, rows.getObject(column) == null ? null : Long.valueOf(rows.getLong(column)));
          }
        }
      }
      batch.execute();
    }
    return last;
  }
}
