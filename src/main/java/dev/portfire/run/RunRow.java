package dev.portfire.run;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Word;
import dev.portfire.store.Rows;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * A row of the table of runs.
 *
 * @param run without its output
 * @param owner the process that has, or had, the run
 */
record RunRow(RunResult run, String owner, boolean async, @Nullable String digest) {
  /** Metadata is one JSON object to a line, so that a pair can be searched for as text. */
  static String lineOf(String name, String value) {
    return "\n" + Json.tree(Map.of(name, value)) + "\n";
  }

  static String linesOf(Map<String, String> metadata) {
    return metadata.entrySet().stream()
        .map(pair -> lineOf(pair.getKey(), pair.getValue()))
        .collect(joining());
  }

  static RunRow read(ResultSet row) throws SQLException {
    Map<String, String> metadata = new LinkedHashMap<>();
    row.getString("metadata")
        .lines()
        .filter(line -> !line.isEmpty())
        .forEach(
            line ->
                Stored.parse(line, JsonNode.class)
                    .forEachEntry((name, value) -> metadata.put(name, value.asText())));
    String outcome = row.getString("outcome");
    RunResult run =
        outcome != null
            ? Stored.parse(outcome, RunResult.class).summary(metadata)
            : new RunResult.Header(
                    row.getString("id"),
                    row.getString("tenant"),
                    row.getString("key_id"),
                    Rows.time(row, "created_at"),
                    metadata,
                    row.getBoolean("is_stored"))
                .withoutResult(
                    Word.parse(RunResult.Status.class, "status", row.getString("status")),
                    null,
                    null);
    return new RunRow(
        run, row.getString("owner"), row.getBoolean("is_async"), row.getString("request_digest"));
  }

  static List<RunRow> where(Handle database, String condition, Object... values) {
    return database
        .select("SELECT * FROM runs WHERE " + condition, values)
        .map((row, _) -> read(row))
        .list();
  }
}
