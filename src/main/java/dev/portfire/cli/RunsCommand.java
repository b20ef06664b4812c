package dev.portfire.cli;

import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "runs", header = "Lists, shows, cancels and deletes runs, and sums up their usage.")
final class RunsCommand {
  private static final List<String> COLUMNS =
      List.of("id", "tenant", "created_at", "status", "exit_code", "usage.wall_ms", "metadata");

  @Command(name = "list", header = "Lists runs, newest first.")
  int list(
      @Mixin Span span,
      @Option(
              names = "--status",
              paramLabel = "STATUS",
              description = "Such as running or timed_out.")
          @Nullable String status,
      @Option(names = "--key", paramLabel = "ID", description = "Only that key's.")
          @Nullable String key,
      @Option(
              names = "--metadata",
              paramLabel = "NAME=VALUE",
              description = "Only those with this pair.")
          @Nullable Map<String, String> metadata,
      @Option(names = "--limit", paramLabel = "N", description = "Default: 100.")
          @Nullable Long limit,
      @Option(
              names = "--cursor",
              paramLabel = "CURSOR",
              description = "Where the page before ended.")
          @Nullable String cursor,
      @Mixin Output output)
      throws IOException {
    Map<String, @Nullable Object> query =
        span.with(
            "status",
            status,
            "key_id",
            key,
            "limit",
            limit,
            "cursor",
            cursor,
            "metadata",
            metadata);
    Map<String, Object> reply = RemoteService.require().call("GET", "/v1/runs", query);
    return output.table(reply, Trees.list(reply, "runs"), COLUMNS);
  }

  @Command(name = "get", header = "Prints a run as JSON, with its output if that was stored.")
  int get(
      @Parameters(paramLabel = "ID") String id,
      @Option(names = "--wait", description = "Waits for its end.") boolean wait,
      @Mixin Output always)
      throws IOException {
    RemoteService daemon = RemoteService.require();
    Map<String, Object> run;
    try (var _ = new Ticker("waiting for the run")) {
      while (true) {
        run =
            daemon.call(
                "GET",
                "/v1/runs/" + RemoteService.escape(id),
                Trees.of("wait_ms", wait ? 60_000 : 0));
        if (!wait || run.get("ended_at") != null) {
          break;
        }
        Waits.sleep(Duration.ofMillis(200));
      }
    }
    return Output.asJson(run);
  }

  @Command(name = "request", header = "Prints a stored run's request as JSON.")
  int request(@Parameters(paramLabel = "ID") String id, @Mixin Output always) throws IOException {
    return Output.asJson(
        RemoteService.require()
            .call("GET", "/v1/runs/" + RemoteService.escape(id) + "/request", Map.of()));
  }

  @Command(
      name = "activity",
      header = "Shows the verdicts and latencies of recent runs, step by step.")
  int activity(
      @Option(names = "--step", paramLabel = "TIME", description = "There are 60. Default: 10s.")
          @Nullable String step,
      @Option(
              names = "--tenant",
              paramLabel = "NAME",
              description = "Default: all that the key may see.")
          @Nullable String tenant,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> reply =
        RemoteService.require()
            .call(
                "GET",
                "/v1/activity",
                Trees.of("tenant", tenant, "step_ms", Lifetime.millis("--step", step)));
    return output.table(
        reply,
        Trees.list(reply, "steps").stream()
            .filter(each -> Trees.at(each, "p50_ms").isPresent())
            .toList(),
        List.of("began_at", "p50_ms", "p99_ms", "verdicts"));
  }

  @Command(name = "cancel", header = "Cancels a run, unless it is over.")
  int cancel(@Parameters(paramLabel = "ID") String id, @Mixin Output output) throws IOException {
    return output.row(
        RemoteService.require()
            .call("POST", "/v1/runs/" + RemoteService.escape(id) + "/cancel", Map.of()),
        COLUMNS);
  }

  @Command(name = "delete", header = "Deletes the record, code and output of a run that is over.")
  int delete(@Parameters(paramLabel = "ID") String id, @Mixin Output output) throws IOException {
    return output.row(
        RemoteService.require().call("DELETE", "/v1/runs/" + RemoteService.escape(id), Map.of()),
        COLUMNS);
  }

  @Command(name = "usage", header = "Sums up what each tenant used.")
  int usage(@Mixin Span span, @Mixin Output output) throws IOException {
    Map<String, Object> reply = RemoteService.require().call("GET", "/v1/usage", span.with());
    return output.table(
        reply,
        Trees.list(reply, "tenants"),
        List.of("tenant", "runs", "wall_ms", "cpu_ms", "memory_mib_ms"));
  }
}
