package dev.portfire.e2e;

import static dev.portfire.e2e.Api.bash;
import static dev.portfire.e2e.Api.python;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("emulated")
class RecordsTest extends SharedServer {
  private final Api client = api.newClient("");

  @Test
  void anAsyncRunIsKeptWhole() {
    String id =
        client.submit(
            bash("printf '\\xff' | tee out; exit 3")
                .collect("out")
                .with("metadata", Map.of("job", "é 1")));
    Result result = client.await(id).exited(3);
    assertThat(List.of(result.text("stdout_base64"), result.files(), result.text("stored")))
        .containsExactly("/w==", Map.of("out", "\u00ff"), "true");
    assertThat(client.get("/v1/runs/" + id + "/request").get("code").asText()).contains("tee out");
    for (String filter :
        List.of(
            "metadata.job=%C3%A9+1",
            "metadata%5Bjob%5D=%C3%A9%201", "status=Exited&from=2020-01-01T00:00:00+01:00")) {
      JsonNode listed = client.get("/v1/runs?" + filter).get("runs");
      assertThat(listed.findValuesAsText("id")).containsExactly(id);
      assertThat(listed.at("/0/stdout").isNull()).isTrue();
    }
    assertThat(client.get("/v1/runs?to=2020-01-01").get("runs")).isEmpty();
    assertThat(client.get("/v1/usage").at("/tenants/0/memory_mib_ms").asLong())
        .isEqualTo(256 * result.usage("wall_ms"));
  }

  @Test
  void codeAndOutputAreStoredOnlyWhenAsked() {
    String secret = Ids.next();
    Api.Request request =
        bash("echo " + secret + " | tee " + secret).collect("*").with("env", Map.of("A", secret));
    String id = client.run(request).exited(0).text("id");
    assertThat(new Result(client.get("/v1/runs/" + id)).exited(0).json().get("stdout").isNull())
        .isTrue();
    Api.problem(client.call("GET /v1/runs/" + id + "/request", ""), 404, "not_found");
    assertThat(Host.sh("cd " + server.home + "; cat portfire.db* ../daemon.log | tr -cd a-z0-9"))
        .contains(id)
        .doesNotContain(secret, client.key().substring(4));
    Result stored = client.run(request.with("store", true));
    assertThat(client.get("/v1/runs/" + stored.text("id"))).isEqualTo(stored.json());
  }

  @Test
  void cancellingEndsARunOnce() {
    String id = client.occupy();
    JsonNode first = client.ask("POST /v1/runs/" + id + "/cancel", "");
    new Result(first).ended("cancelled");
    assertThat(client.ask("POST /v1/runs/" + id + "/cancel", "")).isEqualTo(first);
  }

  @Test
  void repeatsThatRaceStartOneRun() {
    List<CompletableFuture<HttpResponse<String>>> calls =
        Stream.generate(
                () ->
                    Api.sendLater(
                        client
                            .posting(python("").with("async", true))
                            .header("Idempotency-Key", "k")))
            .limit(8)
            .toList();
    assertThat(calls.stream().map(call -> Api.parse(call.join().body()).get("id")).distinct())
        .hasSize(1);
    assertThat(client.get("/v1/runs").get("runs")).hasSize(1);
    Result.of(Api.send(api.newClient("").posting(python("")).header("Idempotency-Key", "k")))
        .exited(0);
  }

  @Test
  void everyCallAndVerdictIsInTheAuditLog() {
    String id = client.run(bash("exit 4")).text("id");
    client.call("POST /v1/runs", "{");
    client.call("GET /v1/nothing", "");
    Host.eventually()
        .untilAsserted(
            () ->
                assertThat(
                        client
                            .get("/v1/audit")
                            .get("entries")
                            .valueStream()
                            .map(
                                entry ->
                                    Stream.of("action", "subject", "outcome")
                                        .map(field -> entry.get(field).asText())
                                        .collect(joining(" "))))
                    .contains(
                        "run.accepted " + id + " ok",
                        "run.ended " + id + " exited",
                        "call POST /v1/runs ok",
                        "call POST /v1/runs malformed_json",
                        "call GET /v1/nothing not_found"));
    assertThat(client.get("/v1/audit?subject=" + id).findValuesAsText("program_sha256"))
        .containsExactly(Digests.of("exit 4"));
  }

  @ParameterizedTest
  @CsvSource({
    "runs?limit=0,limit",
    "runs?limit=x,limit",
    "runs?limit=1&limit=2,limit",
    "runs?status=done,status",
    "runs?cursor=1%27,cursor",
    "runs?metadata=a,metadata",
    "runs?colour=red,colour",
    "runs/a?id=b,id",
    "usage?from=now,from",
    "usage?from=2030-01-02&to=2030-01-01,to",
    "audit?cursor=-1,cursor"
  })
  void aWrongQueryNamesItsField(String query, String field) {
    HttpResponse<String> reply = client.call("GET /v1/" + query, "");
    assertThat(reply.statusCode() + " " + Api.parse(reply.body()).path("field").asText())
        .as(reply.body())
        .isEqualTo("400 " + field);
  }

  @Test
  void soDoesAWrongBodyOrMethod() {
    for (String body :
        List.of(
            "[]",
            "null",
            "1",
            "{'quota': {'vms': 0}, 'name': 'a'}",
            "{'name': 'a/b'}",
            "{'name': 'a', 'quota': {'ceilings': {'x': 1}}}")) {
      assertThat(api.call("POST /v1/tenants", body).statusCode()).as(body).isEqualTo(400);
    }
    Api.problem(api.call("PUT /v1/keys", ""), 405, "method_not_allowed");
    Api.problem(api.call("POST /v1/keys", " ".repeat(2 << 20)), 413, "request_too_large");
  }
}
