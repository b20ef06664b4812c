package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("vm")
@Tag("level")
@Tag("forwarded")
class SandboxLifeTest extends Sandboxed {
  private List<String> listed(String query) {
    return client.get("/v1/sandboxes?" + query).get("sandboxes").findValuesAsText("id");
  }

  @Test
  void itKeepsItsStateBetweenCallsAndSharesNone() {
    Box first = box("'env': {'A': 'é'}, 'metadata': {'job': '7', 'by': 'a'}");
    Box second = box("'metadata': {'job': '77'}");
    first.sh("echo $A >note; echo b >/tmp/b");
    assertThat(
            first.sh(
                "cat note /tmp/b; id -un; pwd; grep -o '^ *[a-z0-9]*:' /proc/net/dev | tr -d ' :'"))
        .isEqualTo("é\nb\nuser\n/home/user\nlo");
    assertThat(second.sh("ls -A /tmp; test ! -e note; echo ${A-unset}")).isEqualTo("unset");

    assertThat(listed("")).containsExactly(second.id(), first.id());
    assertThat(listed("metadata.job=7&metadata.by=a")).containsExactly(first.id());
    String cursor = client.get("/v1/sandboxes?limit=1").get("next_cursor").asText();
    assertThat(listed("cursor=" + cursor)).containsExactly(first.id());

    Api stranger = api.newClient("");
    assertThat(stranger.get("/v1/sandboxes").get("sandboxes")).isEmpty();
    for (String call :
        List.of("GET", "DELETE", "POST /fork", "GET /files?path=note", "GET /ports/80")) {
      Api.problem(new Box(stranger, first.id()).call(call, ""), 404, "not_found");
    }

    first.ask("DELETE", "");
    assertThat(listed("state=dead")).containsExactly(first.id());
    for (String call :
        List.of(
            "DELETE",
            "POST /pause",
            "POST /resume",
            "POST /reset",
            "POST /fork",
            "GET /processes",
            "GET /files?path=note")) {
      assertThat(Api.problem(first.call(call, ""), 410, "sandbox_dead").get("detail").asText())
          .endsWith("is dead (requested)");
    }
    for (String action : List.of("sandbox.created", "process.started", "sandbox.ended")) {
      assertThat(logged(first.id(), action, 1).getFirst().get("key_id"))
          .isEqualTo(first.info().get("key_id"));
    }
  }

  @Test
  void itsTimeRunsOutUnlessItIsExtended() {
    Box extended = box("'ttl_ms': 600000");
    Instant before = Instant.parse(extended.info().get("expires_at").asText());
    assertThat(Instant.parse(extended.ask("POST", "'ttl_ms': 1200000").get("expires_at").asText()))
        .isAfter(before.plusSeconds(599));
    extended.background("while :; do :; done");
    extended.ask("POST", "'ttl_ms': 1000");
    extended.await("dead expired");
  }

  @Test
  @Tag("vm-only")
  void aCallKeepsItAwakeAndIdlenessPausesItUntilTheNext() throws IOException {
    Box box = box("'on_timeout': 'pause', 'auto_resume': true");
    int pid = box.remember("idle");
    try (Api.Events _ = box.follow(pid, -1)) {
      box.ask("POST", "'idle_ms': 1000");
      Waits.sleep(Duration.ofSeconds(2));
      assertThat(box.state()).isEqualTo("running");
    }
    box.await("paused idle");
    box.ask("POST", "'idle_ms': 0");
    assertThat(box.recall(pid)).isEqualTo("idle");

    box.ask("POST", "'ttl_ms': 1000, 'keep_paused_ms': 1000");
    box.await("dead expired");
    assertThat(box.info().get("notice").asText()).contains("stayed paused");
  }

  @Test
  @Tag("vm-only")
  void aResetGoesBackToTheTemplateOrToASnapshot() {
    Box box = box("'env': {'A': 'kept'}");
    box.write("note", "then");
    int pid = box.remember("word");
    box.ask("POST /snapshots", "'name': 'Then'");
    box.write("note", "now");

    box.ask("POST /reset", "");
    assertThat(box.sh("test ! -e note; echo $A")).isEqualTo("kept");
    assertThat(box.ask("GET /processes", "").get("processes")).hasSize(1);

    box.ask("POST /reset", "'snapshot': 'then'");
    Box other = box("'snapshot': 'then'");
    client.ask("DELETE /v1/snapshots/then", "");
    for (Box each : List.of(box, other)) {
      assertThat(List.of(each.read("note"), each.recall(pid), each.sh("echo $A")))
          .containsExactly("then", "word", "kept");
    }
    Api.problem(box.call("POST /reset", "'snapshot': 'then'"), 404, "not_found");
    assertThat(server.keptVms()).hasSize(2);
  }

  @Test
  void oneCallEndsAllThatATenantHasRunning() {
    Box box = box("");
    String run = client.occupy();
    assertThat(client.ask("POST /v1/tenants/" + tenant + "/halt", "").get("sandboxes").asInt())
        .isEqualTo(1);
    assertThat(box.state()).isEqualTo("dead requested");
    client.await(run).ended("cancelled");
  }

  @Test
  @Tag("vm-only")
  void quotasHoldAndEndWithTheTenant() {
    String small = api.newTenant("'quota': {'vms': 1, 'disk_mib': 200}");
    Api owner = api.newKey(small, "run", "read");
    Api.problem(owner.call("POST /v1/sandboxes", Box.request("")), 429, "quota_exceeded");
    String fitting = "'limits': {'disk_mib': 64}";
    Box box = Box.make(owner, fitting);
    assertThat(
            Api.problem(box.call("POST /fork", ""), 429, "quota_exceeded").get("detail").asText())
        .contains("1 VMs");
    Api.problem(
        owner.call("POST /v1/volumes", "{'name': 'a', 'size_mib': 137}"), 429, "quota_exceeded");
    String volume =
        owner.ask("POST /v1/volumes", "{'name': 'a', 'size_mib': 136}").get("id").asText();

    api.ask("DELETE /v1/tenants/" + small, "");
    new Box(api, box.id()).await("dead requested");
    Host.eventually().until(() -> !Host.sh("ls " + server.home + "/lockers").contains(volume));
  }

  @Test
  void aKilledVmmIsReportedLost() {
    Box box = box("");
    Host.sh("kill -KILL " + server.keptVms().getFirst().pid());
    box.await("dead lost");
    Api.problem(box.call("GET /processes", ""), 410, "sandbox_dead");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'ttl_ms': 5                                    | 400 | invalid_request    | ttl_ms
          'ttl_ms': 999999999999                         | 400 | limit_over_ceiling | ttl_ms
          'on_timeout': 'nap'                            | 400 | invalid_request    | on_timeout
          'limits': {'disk_mib': 1}                      | 400 | invalid_request    | limits.disk_mib
          'limits': {'disk_ops_per_second': 999999}      | 400 | limit_over_ceiling | limits.disk_ops_per_second
          'limits': {'tmp_mib': 1}                       | 400 | unknown_field      | limits.tmp_mib
          'env': {'A=': ''}                              | 400 | invalid_request    | env
          'template': 'base', 'snapshot': 'a'            | 400 | invalid_request    | snapshot
          'template': 'other'                            | 400 | unknown_template   | template
          'volumes': [{'path': '/data'}]                 | 400 | invalid_request    | volumes[0].name
          'root': true                                   | 403 | forbidden          | root
          """)
  @Tag("vm-only")
  void aBadRequestNamesItsField(String fields, int status, String code, String field) {
    assertThat(
            Api.problem(client.call("POST /v1/sandboxes", Box.request(fields)), status, code)
                .get("field")
                .asText())
        .isEqualTo(field);
    assertThat(listed("state=running")).isEmpty();
  }
}
