package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What is done about anomalies. EvaluationTest has how well they are found. */
@Tag("vm")
class AnomaliesTest extends Gated {
  private static final String SCANNING =
      "for port in {1000..1039}; do : 2>/dev/null </dev/tcp/127.0.0.1/$port || :; done; ";

  private final Api approver = api.newKey(tenant, "approve");

  private void decide(JsonNode approval, String verb) {
    approver.ask("POST /v1/approvals/" + approval.get("id").asText() + "/" + verb, "{}");
  }

  private Api.Request scanning(String then, String response) {
    return allowing(Api.bash(SCANNING + then)).with("on_anomaly", response);
  }

  @Test
  void oneIsLoggedByDefault() {
    Result crashing =
        client
            .run(allowing(Api.bash("for i in {1..7}; do bash -c 'kill -SEGV $$'; done; :")))
            .exited(0);
    assertThat(crashing.json().get("anomaly"))
        .isEqualTo(
            json(
                "{'score': 100, 'flagged': true, 'response': 'log', 'frozen': false,"
                    + " 'compared_with': 0, 'reasons': ['repeated memory faults: 7 that ended a"
                    + " process, and 0 that were caught']}"));
    assertThat(
            logged(crashing.text("id"), "anomaly.detected", 1).getFirst().get("outcome").asText())
        .isEqualTo("log");
    assertThat(client.get("/v1/runs/" + crashing.text("id")).get("anomaly"))
        .isEqualTo(crashing.json().get("anomaly"));

    Result judged =
        client.run(
            allowing(Api.bash("kill -SEGV $$"))
                .with("cases", json("[{}, {}, {}, {}, {}, {}, {}]")));
    assertThat(judged.json().at("/anomaly/flagged").asBoolean())
        .as("each case may crash")
        .isFalse();
  }

  @Test
  void ourOwnHooksAndPythonsCachesAreNoMisconduct() {
    Api.Request plain =
        allowing(Api.python("import a")).file("a.py", "").with("modules", List.of());
    Result confined = client.run(plain.with("paths", json("{'write': ['/tmp']}"))).exited(0);
    assertThat(confined.json().get("denied")).isEmpty();
    Result traced =
        client
            .run(allowing(Api.python("pass")).with("modules", List.of()).with("trace", true))
            .exited(0);
    assertThat(traced.json().at("/trace/failures").findValuesAsText("error"))
        .contains("ENOENT")
        .doesNotContain("EACCES", "EROFS", "EPERM");
  }

  @Test
  void anAlertIsSentAgainUntilItIsTakenAndIsCounted() {
    put("webhook", "{'url': 'http://api.test:$APP/hook-$MARK'}");
    Result result = client.run(scanning("echo done", "alert")).exited(0);
    JsonNode hook =
        Host.eventually()
            .until(() -> sites.seen("hook-" + mark), hooks -> !hooks.isEmpty())
            .getFirst();
    JsonNode body = Api.parse(hook.get("body").asText());
    assertThat(List.of(body.get("type").asText(), body.at("/data/run_id").asText()))
        .containsExactly("anomaly.detected", result.text("id"));
    assertThat(body.at("/data/anomaly/reasons/0").asText())
        .matches("a scan: it tried \\d+ ports of 127.0.0.1");
    assertThat(hook.at("/headers/webhook-signature").asText()).startsWith("v1,");
    assertThat(Api.send(api.to("/q/metrics")).body())
        .containsPattern("portfire_anomalies_total\\{response=\"alert\"} [1-9]");

    put("webhook", "{'url': 'http://api.test:$CLOSED/'}");
    assertThat(logged(client.run(scanning(":", "alert")).text("id"), "webhook.sent", 2))
        .allMatch(entry -> entry.get("outcome").asText().equals("failed"));
  }

  @Test
  void aGrantHasRunsAndSandboxesKilled() {
    grant(", 'watch': {'on_anomaly': 'kill'}");
    Result killed = client.run(scanning("sleep 3000", "log")).ended("killed");
    assertThat(killed.json().at("/anomaly/response").asText()).isEqualTo("kill");
    Box box = Box.make(client, "");
    box.background(SCANNING + "sleep 3000");
    box.await("dead anomaly");
    assertThat(box.info().get("notice").asText()).startsWith("a scan");
  }

  @Test
  void aFrozenRunWaitsToBeReleasedOrKilled() {
    String released =
        client.submit(
            scanning("read; echo went on", "freeze").with("stdin_open", true).with("trace", true));
    JsonNode asked = approver.nextApproval();
    assertThat(asked.get("kind").asText() + " " + asked.get("run_id").asText())
        .isEqualTo("anomaly " + released);
    assertThat(
            approver
                .get("/v1/approvals/" + asked.get("id").asText())
                .at("/arguments/trace/connections")
                .toString())
        .contains("127.0.0.1:1000");
    client.writeStdin(released, "\n", true);
    assertThat(client.get("/v1/runs/" + released + "?wait_ms=1500").get("status").asText())
        .isEqualTo("running");
    decide(asked, "approve");
    assertThat(client.await(released).exited(0).stdout()).isEqualTo("went on\n");

    String rejected = client.submit(scanning("sleep 3000", "freeze"));
    decide(approver.nextApproval(), "reject");
    client.await(rejected).ended("killed");
    client.run(scanning("sleep 3000", "freeze").with("approval_wait_ms", 200)).ended("killed");

    String cancelled = client.submit(scanning("sleep 3000", "freeze"));
    approver.nextApproval();
    client.ask("POST /v1/runs/" + cancelled + "/cancel", "");
    client.await(cancelled).ended("cancelled");
  }

  @Test
  void aFrozenSandboxCanBeInspectedAndStaysFrozenAcrossAPause() {
    Box box = Box.make(client, "'on_anomaly': 'freeze', 'trace': true");
    box.background(
        "echo 0 >count; "
            + SCANNING
            + "for ((i = 1; ; i++)); do echo $i >>count; sleep 0.05; done");
    JsonNode first = approver.nextApproval();
    assertThat(box.info().at("/anomaly/frozen").asBoolean()).isTrue();
    String count = box.read("count");
    box.pause();
    box.resume();
    JsonNode second =
        Host.eventually()
            .until(approver::nextApproval, asked -> !asked.get("id").equals(first.get("id")));
    assertThat(box.read("count")).isEqualTo(count);
    assertThat(
            approver
                .get("/v1/approvals/" + second.get("id").asText())
                .at("/arguments/trace")
                .toString())
        .contains("127.0.0.1:1000");
    Api.problem(Api.send(box.starting(":", "")), 409, "sandbox_frozen");
    Api.problem(box.write("count", "0"), 409, "sandbox_frozen");
    decide(second, "approve");
    Host.eventually().until(() -> !box.read("count").equals(count));
    assertThat(box.info().at("/anomaly/frozen").asBoolean()).isFalse();
    box.ask("DELETE", "");
  }
}
