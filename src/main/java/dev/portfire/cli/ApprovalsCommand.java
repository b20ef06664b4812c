package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "approvals",
    header = "Shows what waits for a human, and approves or rejects it.",
    description = "It takes a key with the scope approve, other than the one that started the run.")
final class ApprovalsCommand {
  private static final List<String> COLUMNS =
      List.of("id", "tenant", "run_id", "kind", "target", "status", "expires_at");

  /** An answer to one approval. */
  static final class Answer {
    @Parameters(paramLabel = "ID")
    String id = "";

    @Option(
        names = "--reason",
        paramLabel = "TEXT",
        description = "For the audit log and, on a rejection, the program.")
    @Nullable String reason;

    int give(String verb, Output output) throws IOException {
      return output.row(
          RemoteService.require().call("POST", path(id) + "/" + verb, Trees.of("reason", reason)),
          COLUMNS);
    }
  }

  private static String path(String id) {
    return "/v1/approvals/" + RemoteService.escape(id);
  }

  @Command(name = "list", header = "Lists those that wait, oldest first.")
  int list(
      @Option(
              names = "--tenant",
              paramLabel = "NAME",
              description = "Default: all that the key may see.")
          @Nullable String tenant,
      @Option(names = "--run", paramLabel = "ID", description = "Only that run's.")
          @Nullable String run,
      @Option(
              names = "--status",
              paramLabel = "STATUS",
              description = "Or approved, rejected, expired or withdrawn.")
          @Nullable String status,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> reply =
        RemoteService.require()
            .call(
                "GET",
                "/v1/approvals",
                Trees.of("tenant", tenant, "run_id", run, "status", status));
    return output.table(reply, Trees.list(reply, "approvals"), COLUMNS);
  }

  @Command(
      name = "get",
      header = "Shows one with its exact arguments. Invisible characters are spelt out.")
  int get(@Parameters(paramLabel = "ID") String id, @Mixin Output output) throws IOException {
    Map<String, Object> approval = RemoteService.require().call("GET", path(id), Map.of());
    output.row(approval, Stream.concat(COLUMNS.stream(), Stream.of("key_id", "key_name")).toList());
    if (!output.json) {
      showArguments(approval, "");
    }
    return Output.finish();
  }

  private static void showArguments(Map<String, Object> approval, String margin)
      throws IOException {
    if (approval.get("arguments") != null) {
      Trees.pretty(approval.get("arguments"))
          .lines()
          .forEach(line -> System.out.println(margin + Text.spelledOut(line)));
    }
  }

  @Command(name = "review", header = "Shows each as it arrives, and asks you. It needs a terminal.")
  int review(
      @Option(
              names = "--tenant",
              paramLabel = "NAME",
              description = "Default: all that the key may see.")
          @Nullable String tenant)
      throws IOException {
    if (!Tty.isOn(0) || !Tty.isOn(1)) {
      throw new SetupException(
          "this needs a terminal. In a script, use: portfire approvals list --json");
    }
    RemoteService daemon = RemoteService.require();
    var answers = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Set<Object> seen = new HashSet<>();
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
                ask(daemon, id, answers);
              }
            }
          });
      Waits.sleep(Duration.ofMillis(200));
    }
  }

  /** The asker's text stays behind a margin, and the last words before the answer are ours. */
  private static void ask(RemoteService daemon, String id, BufferedReader answers)
      throws IOException {
    Map<String, Object> approval = daemon.call("GET", path(id), Map.of());
    if (!"pending".equals(approval.get("status"))) {
      return;
    }
    System.out.println();
    showArguments(approval, "| ");
    System.out.println("| target: " + Text.spelledOut(String.valueOf(approval.get("target"))));
    System.out.println(
        "| key's name: " + Text.spelledOut(String.valueOf(approval.get("key_name"))));
    while (answers.ready() && answers.read() >= 0) {
      // What was typed before the question is no answer to it.
    }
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
    String answer = answers.readLine();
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
                          "POST",
                          path(id) + (word.startsWith("y") ? "/approve" : "/reject"),
                          Map.of())
                      .get("status"))
              : "skipped " + id);
    } catch (RemoteService.Refused refused) {
      Main.say(Text.cause(refused));
    }
  }

  @Command(name = "approve", header = "Lets the call go ahead, once.")
  int approve(@Mixin Answer answer, @Mixin Output output) throws IOException {
    return answer.give("approve", output);
  }

  @Command(name = "reject", header = "Refuses the call.")
  int reject(@Mixin Answer answer, @Mixin Output output) throws IOException {
    return answer.give("reject", output);
  }
}
