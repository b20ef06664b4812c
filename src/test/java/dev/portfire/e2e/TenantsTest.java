package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpResponse;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
class TenantsTest extends SharedServer {
  private static String firstKeyOf(Api client) {
    return client.get("/v1/keys").at("/keys/0/id").asText();
  }

  @Test
  void revokingAKeyCanEndItsWorkAndNoOtherKeys() {
    String tenant = api.newTenant("'quota': {'vms': 2}");
    Api leaked = api.newKey(tenant, "run", "read", "keys");
    Api other = api.newKey(tenant, "run", "read");
    String key = firstKeyOf(leaked);
    String bystander = other.occupy();
    List<String> runs = List.of(leaked.occupy(), leaked.submit(python("")));
    api.ask("DELETE /v1/keys/" + key, "");
    Api.problem(leaked.call("GET /v1/pool", ""), 401, "unauthenticated");
    assertThat(runs.stream().map(api::status))
        .as("the second waits for the quota of VMs")
        .containsExactly("running", "queued");
    Host.eventually()
        .until(
            () ->
                api.get("/v1/audit?key_id=" + key)
                    .findValuesAsText("outcome")
                    .contains("unauthenticated"));
    api.ask("DELETE /v1/keys/" + key + "?cancel_runs=true", "");
    runs.forEach(run -> api.await(run).ended("cancelled"));
    assertThat(api.status(bystander)).isEqualTo("running");
    api.ask("DELETE /v1/tenants/" + tenant, "");
    api.await(bystander).ended("cancelled");
  }

  @Test
  void ceilingsRefuseAndBecomeDefaults() {
    Api client =
        api.newClient(
            "'quota': {'memory_mib': 64, 'stored_mib': 0, 'ceilings': {'output_bytes': 3}}");
    Api.problem(
        Api.send(client.posting(python("").limit("output_bytes", 4))), 400, "limit_over_ceiling");
    Api.problem(
        Api.send(client.posting(python("").limit("memory_mib", 65))), 400, "limit_over_ceiling");
    Api.problem(Api.send(client.posting(python("").with("store", true))), 429, "quota_exceeded");
    assertThat(
            client
                .run(python("print('abcdef', flush=True); b'x' * (99 << 20)"))
                .ended("out_of_memory")
                .stdout())
        .isEqualTo("abc");
  }

  @Test
  void theRateIsEachTenantsOwn() {
    Api slow = api.newClient("'quota': {'requests_per_second': 1}");
    Api.problem(
        Stream.generate(() -> slow.call("GET /v1/pool", ""))
            .limit(200)
            .filter(reply -> reply.statusCode() != 200)
            .findFirst()
            .orElseThrow(),
        429,
        "rate_limited");
    assertThat(slow.get("/v1/keys").get("keys"))
        .as("managing keys has a rate of its own")
        .hasSize(1);
    assertThat(api.newClient("").count("running")).isZero();
  }

  @Test
  void aClientIsRefusedRatherThanGivenLessIsolation() {
    assertThat(api.run(python("").with("isolation", "Emulated")).text("isolation"))
        .isEqualTo(Host.ISOLATION);
    HttpResponse<String> reply = Api.send(api.posting(python("").with("isolation", "microvm")));
    if (Host.IS_LAB) {
      Result.of(reply).exited(0);
    } else {
      Api.problem(reply, 422, "isolation_unavailable");
    }
  }

  /** The snapshot that a VMM maps, and the image that it has open. */
  private List<String> filesOf(String pid) {
    return Host.sh(
            "grep -E '/memory$|portfire-snapshot' /proc/%1$s/maps | head -n 1 | tr -s ' ' | cut -d' ' -f4,5; stat -Lc %%d:%%i /proc/%1$s/cwd/root"
                .formatted(pid))
        .lines()
        .toList();
  }

  @Test
  void aDedicatedTenantSharesNoFileAndNoSeed() {
    server.awaitIdle();
    List<Server.Vmm> pooled = server.vms();
    Api own = api.newClient("'dedicated': true");
    String run = own.occupy();
    Server.Vmm vm =
        server.vms().stream().filter(each -> !pooled.contains(each)).findFirst().orElseThrow();
    assertThat(filesOf(vm.pid()))
        .hasSize(2)
        .doesNotContainAnyElementsOf(filesOf(pooled.getFirst().pid()));
    own.ask("POST /v1/runs/" + run + "/cancel", "");
    Api.Request seed = python("print(hash('a'))");
    assertThat(own.output(seed)).isNotEqualTo(api.output(seed));
  }
}
