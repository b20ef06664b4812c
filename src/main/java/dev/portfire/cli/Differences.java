package dev.portfire.cli;

import com.google.common.base.Strings;
import com.google.common.collect.Sets;
import dev.portfire.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Where two results of one program differ. What they used is not compared. */
final class Differences {
  private static final int MOST_LINES = 10;
  private static final int WIDTH = 160;

  private final List<String> found = new ArrayList<>();

  private Differences() {}

  static List<String> between(Object first, Object second) {
    var differences = new Differences();
    differences.steps("", first, second);
    differences.files(contents(first), contents(second));
    differences.values(
        "compile.", at(first, "compile"), at(second, "compile"), "status", "exit_code");
    List<?> before = Trees.list(first, "cases");
    List<?> after = Trees.list(second, "cases");
    if (before.size() != after.size()) {
      differences.found.add("cases: " + before.size() + " ran, and now " + after.size());
    }
    for (int index = 0; index < Math.min(before.size(), after.size()); index++) {
      differences.steps("cases[" + index + "].", before.get(index), after.get(index));
    }
    return differences.found;
  }

  private static Object at(Object tree, String path) {
    return Trees.at(tree, path).orElse("none");
  }

  private void values(String prefix, Object first, Object second, String... names) {
    for (String name : names) {
      if (!at(first, name).equals(at(second, name))) {
        found.add(prefix + name + ": was " + at(first, name) + ", and is " + at(second, name));
      }
    }
  }

  private void steps(String prefix, Object first, Object second) {
    values(prefix, first, second, "status", "exit_code", "signal", "limits_hit");
    for (String stream : List.of("stdout", "stderr")) {
      if (!at(first, stream).equals(at(second, stream))) {
        lines(
            prefix + stream,
            at(first, stream).toString().split("\n", -1),
            at(second, stream).toString().split("\n", -1));
      } else if (!at(first, stream + "_base64").equals(at(second, stream + "_base64"))) {
        found.add(prefix + stream + ": bytes that are not text differ");
      }
    }
  }

  private void lines(String name, String[] before, String[] after) {
    int[] differing =
        IntStream.range(0, Math.max(before.length, after.length))
            .filter(
                line ->
                    line >= Math.min(before.length, after.length)
                        || !before[line].equals(after[line]))
            .toArray();
    IntStream.of(differing)
        .limit(MOST_LINES)
        .forEach(
            line -> {
              String was = line < before.length ? before[line] : "";
              String is = line < after.length ? after[line] : "";
              int from = Math.max(0, Strings.commonPrefix(was, is).length() - WIDTH / 2);
              found.add(
                  "%s, line %d:\n- %s\n+ %s"
                      .formatted(
                          name,
                          line + 1,
                          Text.printable(was.substring(from), WIDTH),
                          Text.printable(is.substring(from), WIDTH)));
            });
    if (differing.length > MOST_LINES) {
      found.add(name + ": " + (differing.length - MOST_LINES) + " more lines differ");
    }
  }

  private static Map<String, Object> contents(Object result) {
    Map<String, Object> files = new TreeMap<>();
    Trees.list(result, "files")
        .forEach(file -> files.put(at(file, "path").toString(), at(file, "content_base64")));
    return files;
  }

  private void files(Map<String, Object> before, Map<String, Object> after) {
    for (String path : Sets.union(before.keySet(), after.keySet())) {
      Object was = before.get(path);
      if (was == null || !was.equals(after.get(path))) {
        found.add(
            "the file "
                + Text.quote(path)
                + (was == null ? " is new" : after.containsKey(path) ? " differs" : " is missing"));
      }
    }
  }
}
