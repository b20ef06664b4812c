package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Asks the person at a terminal about each approval. */
record Review(RemoteService daemon, Tty tty) {
  private static final String MARGIN = "| ";
  private static final Pattern PADDING = Pattern.compile(" {40,}");

  /** Until the process is ended. */
  void carryOn(@Nullable String tenant) throws IOException {
    Set<String> seen = new HashSet<>();
    Main.say("waiting for approvals. Ctrl-C ends this");
    while (true) {
      daemon.follow(
          "GET",
          "/v1/approvals/watch",
          Trees.of("tenant", tenant),
          list -> {
            for (Object waiting : Trees.list(list, "approvals")) {
              String id = Trees.at(waiting, "id").orElse("").toString();
              if (seen.add(id)) {
                ask(id);
              }
            }
          });
      Waits.sleep(Duration.ofMillis(200));
    }
  }

  /** The asker's text, cut to fit, so that no row of it is without the margin. */
  static List<String> rowsOf(String line, int columns) {
    String text =
        PADDING
            .matcher(Text.spelledOut(line))
            .replaceAll(spaces -> "[" + spaces.group().length() + " spaces]");
    List<String> rows = new ArrayList<>();
    var row = new StringBuilder(MARGIN);
    int used = MARGIN.length();
    for (int point : text.codePoints().toArray()) {
      int width = point < 128 ? 1 : 2; // at most
      if (used + width > columns) {
        rows.add(row.toString());
        row.setLength(MARGIN.length());
        used = MARGIN.length();
      }
      row.appendCodePoint(point);
      used += width;
    }
    rows.add(row.toString());
    return rows;
  }

  private void show(Map<String, Object> approval) throws IOException {
    Map<String, Integer> size = tty.size();
    String asked =
        Trees.pretty(
            Trees.of(
                "target",
                approval.get("target"),
                "key_name",
                approval.get("key_name"),
                "arguments",
                approval.get("arguments")));
    List<String> rows =
        asked
            .lines()
            .flatMap(line -> rowsOf(line, size.getOrDefault("columns", 80)).stream())
            .toList();
    System.out.println();
    rows.forEach(System.out::println);
    if (rows.size() + 3 > size.getOrDefault("rows", 24)) {
      System.out.println(
          Colours.heading("That was " + rows.size() + " rows. Scroll up, and read them all."));
    }
  }

  private void ask(String id) throws IOException {
    String path = ApprovalsCommand.path(id);
    Map<String, Object> approval = daemon.call("GET", path, Map.of());
    if (!"pending".equals(approval.get("status"))) {
      return;
    }
    show(approval);
    tty.discardInput(); // what was typed before the question is no answer to it
    System.out.print(
        Colours.heading(
            Text.spelledOut(
                "The key %s of %s asks about this %s, until %s. Approve? [yes/no/skip] "
                    .formatted(
                        approval.get("key_id"),
                        approval.get("tenant"),
                        approval.get("kind"),
                        approval.get("expires_at")))));
    System.out.flush();
    // A terminal gives one line at each read, so nothing is held back for the next question.
    String answer =
        new BufferedReader(new InputStreamReader(new FileInputStream(FileDescriptor.in), UTF_8))
            .readLine();
    if (answer == null) {
      throw new IOException("the terminal gave no answer");
    }
    String word = answer.strip().toLowerCase(Locale.ROOT);
    try {
      Main.say(
          word.matches("y|yes|n|no")
              ? String.valueOf(
                  daemon
                      .call(
                          "POST", path + (word.startsWith("y") ? "/approve" : "/reject"), Map.of())
                      .get("status"))
              : "skipped " + id);
    } catch (RemoteService.Refused refused) {
      Main.say(Text.cause(refused));
    }
  }
}
