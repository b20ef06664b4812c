package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.portfire.model.Ids;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Metrics, traces and logs. */
@Tag("emulated")
class SeeingTest {
  private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";

  @Test
  void aRunShowsInAllThree() throws IOException {
    var spans = new ByteArrayOutputStream();
    HttpServer collector =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            0,
            "/v1/traces",
            exchange -> {
              try (exchange) {
                spans.writeBytes(exchange.getRequestBody().readAllBytes());
                exchange.sendResponseHeaders(200, -1);
              }
            });
    collector.start();
    try (Server server =
        Server.seeded()
            .set("LOG_FORMAT", "json")
            .set(
                "TRACING_ENDPOINT",
                "http://127.0.0.1:" + collector.getAddress().getPort() + "/v1/traces")
            .start()
            .awaitReady()) {
      Result result =
          Result.of(
              Api.send(
                  server
                      .api
                      .posting(python("print('ab')").limit("output_bytes", 1))
                      .header("traceparent", "00-" + TRACE + "-b7ad6b7169203331-01")));
      server.api.call("POST /v1/runs", "{}");

      Host.eventually()
          .untilAsserted(
              () ->
                  assertThat(spans.toString(ISO_8859_1))
                      .contains(
                          result.text("id"),
                          new String(HexFormat.of().parseHex(TRACE), ISO_8859_1),
                          "queue",
                          "lease",
                          "execute",
                          "record"));

      String metrics = server.api.newKey("default", "metrics").call("GET /q/metrics", "").body();
      assertThat(metrics.lines())
          .contains(
              "portfire_runs_total{status=\"exited\"} 1.0",
              "portfire_runs_total{status=\"lost\"} 0.0",
              "portfire_starts_total{start=\"restored\"} 1.0",
              "portfire_limits_hit_total{limit=\"output_bytes\"} 1.0",
              "portfire_run_phase_seconds_count{phase=\"execute\"} 1",
              "portfire_calls_total{operation=\"Run\",outcome=\"ok\"} 1.0",
              "portfire_calls_total{operation=\"Run\",outcome=\"invalid_request\"} 1.0",
              "portfire_ready 1.0",
              "portfire_queued 0.0");
      Shell.run(
              Map.of(),
              metrics
                  .lines()
                  .filter(line -> line.contains("portfire_"))
                  .collect(joining("\n", "", "\n")),
              "promtool",
              "check",
              "metrics")
          .succeeded();
      String queries =
          Files.readString(Path.of("monitoring/alerts.yml"))
              + Files.readString(Path.of("monitoring/dashboard.json"));
      assertThat(metrics)
          .contains(
              Pattern.compile("\\b(portfire|jvm|process)_(?!tls)\\w+")
                  .matcher(queries)
                  .results()
                  .map(MatchResult::group)
                  .toList());

      assertThat(server.log().lines().map(Api::parse))
          .allMatch(line -> line.has("timestamp") && line.has("level"))
          .anyMatch(line -> line.get("message").asText().contains("not a security boundary"));
    } finally {
      collector.stop(0);
    }
  }

  @Test
  void theAlertsFireWhenTheyShould() {
    assertThat(
            Host.sh(
                "promtool check rules monitoring/alerts.yml; promtool test rules"
                    + " src/test/resources/alerts-test.yml"))
        .contains("SUCCESS");
  }

  @Test
  void theDashboardsQueriesArePromql(@TempDir Path directory) throws IOException {
    List<Map<String, String>> rules =
        Api.parse(Files.readString(Path.of("monitoring/dashboard.json")))
            .findValuesAsText("expr")
            .stream()
            .distinct()
            .map(
                query ->
                    Map.of(
                        "record",
                        "r" + Ids.next(),
                        "expr",
                        query.replace("$__rate_interval", "1m")))
            .toList();
    Path file =
        Files.writeString(
            directory.resolve("rules.yml"),
            Api.JSON.writeValueAsString(
                Map.of("groups", List.of(Map.of("name", "a", "rules", rules)))));
    assertThat(Host.sh("promtool check rules " + file)).containsPattern("SUCCESS: \\d\\d rules");
  }
}
