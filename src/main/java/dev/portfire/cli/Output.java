package dev.portfire.cli;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import picocli.CommandLine.Option;

/** How a command shows a reply: as a table, or as the API's own JSON. */
final class Output {
  @Option(names = "--json", description = "Prints the API's reply, in place of a table.")
  boolean json;

  /** The columns are paths in each row. */
  int table(Map<String, Object> reply, List<?> rows, List<String> columns) throws IOException {
    if (json) {
      return asJson(reply);
    }
    List<List<String>> cells = new ArrayList<>();
    cells.add(
        columns.stream()
            .map(path -> path.substring(path.lastIndexOf('.') + 1).toUpperCase(Locale.ROOT))
            .toList());
    rows.forEach(
        row ->
            cells.add(
                columns.stream()
                    .map(
                        path ->
                            cell(
                                Trees.at(row, path).orElse(""),
                                path.matches("path|reason") ? 4096 : 120))
                    .toList()));
    int[] widths =
        IntStream.range(0, columns.size())
            .map(column -> cells.stream().mapToInt(row -> row.get(column).length()).max().orElse(0))
            .toArray();
    System.out.println(Colours.heading(line(cells.getFirst(), widths, List.of())));
    cells.stream().skip(1).forEach(row -> System.out.println(line(row, widths, columns)));
    Trees.at(reply, "next_cursor")
        .ifPresent(cursor -> Main.say("there are more: add --cursor " + cursor));
    return finish();
  }

  private static String line(List<String> row, int[] widths, List<String> columns) {
    return IntStream.range(0, widths.length)
        .mapToObj(
            column -> {
              String text = row.get(column);
              boolean isState =
                  column < columns.size() && columns.get(column).matches("status|state");
              return (isState ? Colours.state(text) : text)
                  + " ".repeat(widths[column] - text.length());
            })
        .collect(joining("  "))
        .stripTrailing();
  }

  /** The rows are the reply's list of that name. */
  int list(Map<String, Object> reply, String name, String... columns) throws IOException {
    return table(reply, Trees.list(reply, name), List.of(columns));
  }

  int row(Map<String, Object> reply, List<String> columns) throws IOException {
    return table(reply, List.of(reply), columns);
  }

  /** For a reply that tells a person nothing. */
  int done(Map<String, Object> reply) throws IOException {
    return json ? asJson(reply) : 0;
  }

  static int asJson(Object reply) throws IOException {
    System.out.println(Trees.line(reply));
    return finish();
  }

  /** System.out keeps its failures to itself, and a full disk must not pass for success. */
  static int finish() throws IOException {
    if (System.out.checkError()) {
      throw new IOException("cannot write the output");
    }
    return 0;
  }

  private static String cell(Object value, int longest) {
    String text =
        switch (value) {
          case List<?> list -> list.stream().map(String::valueOf).collect(joining(","));
          case Map<?, ?> map ->
              map.entrySet().stream()
                  .map(pair -> pair.getKey() + "=" + pair.getValue())
                  .collect(joining(","));
          default -> value.toString();
        };
    return text.isEmpty() ? "-" : Text.spelledOut(Text.printable(text, longest));
  }
}
