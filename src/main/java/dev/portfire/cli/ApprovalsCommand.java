package dev.portfire.cli;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.List;
import java.util.Map;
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

  static String path(String id) {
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
    if (!output.json && approval.get("arguments") != null) {
      Trees.pretty(approval.get("arguments"))
          .lines()
          .map(Text::spelledOut)
          .forEach(System.out::println);
    }
    return Output.finish();
  }

  @Command(name = "review", header = "Shows each as it arrives, and asks you. It needs a terminal.")
  int review(
      @Option(
              names = "--tenant",
              paramLabel = "NAME",
              description = "Default: all that the key may see.")
          @Nullable String tenant)
      throws IOException {
    Tty tty =
        Tty.ofStdin()
            .filter(_ -> Tty.isOn(1))
            .orElseThrow(
                () ->
                    new SetupException(
                        "this needs a terminal. In a script, use: portfire approvals list --json"));
    new Review(RemoteService.require(), tty).carryOn(tenant);
    return 0;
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
