package dev.portfire.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the console stands on, without a browser. */
@Tag("emulated")
class OverviewTest extends Gated {
  private static HttpResponse<String> with(
      HttpRequest.Builder request, String method, String... headers) {
    return Api.send(request.method(method, HttpRequest.BodyPublishers.noBody()).headers(headers));
  }

  @Test
  void thePageNeedsNoKeyAndLoadsNothingFromElsewhere() {
    HttpResponse<String> page = Api.send(api.anonymous("/"));
    String policy = page.headers().firstValue("Content-Security-Policy").orElseThrow();
    assertThat(policy)
        .contains("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
        .doesNotContain("unsafe", "http", "*");
    assertThat(page.body()).contains("nonce=\"" + policy.replaceFirst(".*'nonce-(\\w+)'.*", "$1"));
    assertThat(Api.send(api.anonymous("/")).body()).isNotEqualTo(page.body());
    assertThat(Pattern.compile("(?:src|href)=\"(.*?)\"").matcher(page.body()).results())
        .hasSize(3)
        .allSatisfy(
            link -> {
              HttpResponse<String> file = Api.send(api.anonymous("/" + link.group(1)));
              assertThat(file.statusCode()).isEqualTo(200);
              String tag = file.headers().firstValue("ETag").orElseThrow();
              assertThat(
                      with(api.anonymous("/" + link.group(1)), "GET", "If-None-Match", tag)
                          .statusCode())
                  .isEqualTo(304);
            });
    assertThat(
            Api.send(api.anonymous("/console/frame.html"))
                .headers()
                .firstValue("Content-Security-Policy")
                .orElseThrow())
        .startsWith("sandbox allow-scripts; default-src 'none'");
    for (String other :
        List.of("/console/", "/console/../application.properties", "/console/index.html")) {
      Api.problem(Api.send(api.anonymous(other)), 401, "unauthenticated");
    }
  }

  @Test
  void theOperatorCanSwitchItOff() {
    try (Server without = Server.seeded().set("CONSOLE_ENABLED", "False").start()) {
      Api.problem(Api.send(without.api.anonymous("/")), 401, "unauthenticated");
      Api.problem(without.api.call("POST /console/session", ""), 404, "not_found");
    }
  }

  @Test
  void aCallNeedsBothTheCookieAndTheToken() {
    Api.problem(
        with(client.to("/console/session"), "POST", "Sec-Fetch-Site", "same-site"),
        403,
        "forbidden");
    HttpResponse<String> begun =
        with(client.to("/console/session"), "POST", "Origin", "https://console.test");
    String set = begun.headers().firstValue("Set-Cookie").orElseThrow();
    assertThat(set)
        .matches(
            "__Host-portfire_session=\\w{64}; Path=/; Max-Age=43200; HttpOnly; SameSite=Strict;"
                + " Secure");
    String cookie = set.split(";", -1)[0];
    String token = Api.parse(begun.body()).get("token").asText();
    String[] both = {"Cookie", cookie, "Portfire-Session", token};

    assertThat(Api.parse(with(api.anonymous("/v1/caller"), "GET", both).body()))
        .isEqualTo(client.get("/v1/caller"));
    Api.problem(with(api.anonymous("/v1/keys"), "GET", both), 403, "forbidden");
    Api.problem(with(api.anonymous("/v1/caller"), "GET", "Cookie", cookie), 401, "unauthenticated");
    Api.problem(
        with(api.anonymous("/v1/caller"), "GET", "Portfire-Session", token),
        401,
        "unauthenticated");
    Api.problem(with(api.anonymous("/console/session"), "POST", both), 401, "unauthenticated");
    assertThat(
            with(api.anonymous("/v1/runs"), "OPTIONS", "Origin", "https://other.test")
                .headers()
                .map()
                .keySet())
        .noneMatch(name -> name.startsWith("access-control"));

    assertThat(with(api.anonymous("/console/session"), "DELETE", both).statusCode()).isEqualTo(200);
    Api.problem(with(api.anonymous("/v1/caller"), "GET", both), 401, "unauthenticated");
    assertThat(logged(client.get("/v1/caller").get("key_id").asText(), "session.begun", 1))
        .hasSize(1);
  }

  @Test
  void aRecordHasItsLimitsAndPhasesAndCountsInTheActivity() {
    JsonNode run = client.run(Api.bash("sleep 0.3").limit("memory_mib", 99)).exited(0).json();
    assertThat(run.at("/limits/memory_mib").asInt()).isEqualTo(99);
    assertThat(run.at("/phases/execute_us").asLong()).isGreaterThan(300_000);
    assertThat(client.get("/v1/runs").at("/runs/0/phases")).isEqualTo(run.get("phases"));
    client.run(Api.bash("sleep 99").limit("timeout_ms", 100)).ended("timed_out");

    JsonNode steps = client.get("/v1/activity?step_ms=3600000").get("steps");
    assertThat(steps).hasSize(60);
    assertThat(
            steps.findValues("verdicts").stream()
                .flatMap(JsonNode::propertyStream)
                .map(Object::toString))
        .containsExactly("exited=1", "timed_out=1");
    assertThat(steps.findValues("p99_ms").stream().mapToLong(JsonNode::asLong).max().orElseThrow())
        .isGreaterThan(300);
    JsonNode newest = client.get("/v1/audit?action=run.ended&newest_first=true&limit=1");
    assertThat(newest.at("/entries/0/outcome").asText()).isEqualTo("timed_out");
    assertThat(
            client
                .get(
                    "/v1/audit?action=run.ended&newest_first=true&cursor="
                        + newest.get("next_cursor").asText())
                .findValuesAsText("outcome"))
        .containsExactly("exited");
  }

  @Test
  void aTrialSaysWhatTheGateThenDoes() {
    put(
        "policies/p",
        "{'network': {'allow': ['GET https://api.test:$HTTPS/a/**', 'http://other.test:$HTTP',"
            + " '127.0.0.2:$HTTP'], 'deny': ['http://other.test:$HTTP/b']}}");
    List<String> tried =
        List.of(
            "GET https api.test $HTTPS /a/1",
            "POST https api.test $HTTPS /a/1",
            "GET https api.test $HTTPS /a/../c",
            "GET http other.test $HTTP /a",
            "GET http other.test $HTTP /B",
            "GET https unnamed.test $HTTPS /",
            "GET http 127.0.0.2 $HTTP /");
    List<JsonNode> rulings =
        tried.stream()
            .map(
                each ->
                    fill(
                        "{'policy': 'p', 'method': '%s', 'url': '%s://%s:%s%s'}"
                            .formatted((Object[]) each.split(" ", -1))))
            .map(trial -> client.ask("POST /v1/policy-check", trial))
            .toList();
    assertThat(rulings)
        .map(ruling -> ruling.get("allowed").asBoolean())
        .containsExactly(true, false, false, true, false, false, false);

    String code =
        tried.stream()
            .map(
                each ->
                    "ask('%3$s', %4$s, '%5$s', '%1$s')\n".formatted((Object[]) each.split(" ", -1)))
            .collect(joining());
    assertThat(
            client
                .run(program(code).with("policy", "p"))
                .exited(0)
                .json()
                .get("denied")
                .findValuesAsText("reason"))
        .containsExactlyElementsOf(
            rulings.stream()
                .filter(ruling -> !ruling.get("allowed").asBoolean())
                .map(ruling -> ruling.get("reason").asText())
                .toList());
    Api.problem(
        client.call("POST /v1/policy-check", "{'policy': 'p', 'url': 'api.test'}"),
        400,
        "invalid_request");
  }

  @Test
  void aWatchTellsOfEachChangeUntilItsKeyIsRevoked() throws IOException {
    Api approver = api.newKey(tenant, "approve");
    var asker =
        new Api(
            api.url(),
            api.ask("POST /v1/keys", "{'tenant': '" + tenant + "', 'name': 'nightly'}")
                .get("key")
                .asText());
    try (Api.Events watch = approver.stream(approver.to("/v1/approvals/watch"))) {
      assertThat(watch.next().get("approvals")).isEmpty();
      String run = asker.submit(Api.bash("").with("approval", true));
      assertThat(watch.next().at("/approvals/0/key_name").asText()).isEqualTo("nightly");
      api.ask("DELETE /v1/keys/" + approver.get("/v1/caller").get("key_id").asText(), "");
      asker.ask("POST /v1/runs/" + run + "/cancel", "");
      assertThat(watch.last().get("code").asText()).isEqualTo("unauthenticated");
    }
  }
}
