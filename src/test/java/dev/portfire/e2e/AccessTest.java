package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import java.net.URI;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Every operation, over REST and gRPC, with no key, a weak key and a foreign key. */
@Tag("emulated")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AccessTest extends SharedServer {
  /**
   * An operation, aimed at the owner's objects.
   *
   * @param foreign what another tenant's key gets, though it has every scope that a tenant can have
   */
  record Row(String operation, String call, String fields, String scope, String foreign) {}

  private static final String TABLE =
      """
      Run              | POST /v1/runs                 | 'code': ''          | run     | ok
      Stream           | -                             | 'code': ''          | run     | ok
      Interact         | -                             | 'request': {'code': ''} | run | ok
      WriteStdin       | POST /v1/runs/RUN/stdin       | 'id': 'RUN'         | run     | not_found
      ListRuns         | GET /v1/runs                  | 'tenant': 'OWNER'   | read    | not_found
      GetRun           | GET /v1/runs/RUN              | 'id': 'RUN'         | read    | not_found
      GetStoredRequest | GET /v1/runs/RUN/request      | 'id': 'RUN'         | read    | not_found
      CancelRun        | POST /v1/runs/RUN/cancel      | 'id': 'RUN'         | run     | not_found
      DeleteRun        | DELETE /v1/runs/RUN           | 'id': 'RUN'         | run     | not_found
      GetPool          | GET /v1/pool                  |                     | read    | ok
      GetIsolation     | GET /v1/isolation             |                     | run     | ok
      GetCaller        | GET /v1/caller                |                     | any     | ok
      GetActivity      | GET /v1/activity              | 'tenant': 'OWNER'   | read    | not_found
      CheckHost        | GET /v1/doctor                |                     | admin   | forbidden
      ListHosts        | GET /v1/hosts                 |                     | admin   | forbidden
      DrainHost        | POST /v1/hosts/none/drain     | 'name': 'none'      | admin   | forbidden
      VerifyAudit      | POST /v1/audit/verify         |                     | admin   | forbidden
      CheckPolicy      | POST /v1/policy-check         | 'tenant': 'OWNER'   | read    | not_found
      WatchApprovals   | GET /v1/approvals/watch       | 'tenant': 'OWNER'   | approve | not_found
      CreateKey        | POST /v1/keys                 | 'tenant': 'OWNER'   | keys    | not_found
      ListKeys         | GET /v1/keys                  | 'tenant': 'OWNER'   | keys    | not_found
      RotateKey        | POST /v1/keys/KEY/rotate      | 'id': 'KEY'         | keys    | not_found
      RevokeKey        | DELETE /v1/keys/KEY           | 'id': 'KEY'         | keys    | not_found
      CreateTenant     | POST /v1/tenants              | 'name': 'OWNER'     | admin   | forbidden
      ListTenants      | GET /v1/tenants               |                     | read    | ok
      GetTenant        | GET /v1/tenants/OWNER         | 'name': 'OWNER'     | read    | not_found
      UpdateTenant     | POST /v1/tenants/OWNER        | 'name': 'OWNER'     | admin   | forbidden
      DeleteTenant     | DELETE /v1/tenants/OWNER      | 'name': 'OWNER'     | admin   | forbidden
      GetUsage         | GET /v1/usage                 | 'tenant': 'OWNER'   | read    | not_found
      ListAuditEntries | GET /v1/audit                 | 'tenant': 'OWNER'   | audit   | not_found
      PutPolicy        | PUT /v1/policies/a            | 'tenant': 'OWNER'   | gate    | not_found
      GetPolicy        | GET /v1/policies/a            | 'tenant': 'OWNER'   | read    | not_found
      ListPolicies     | GET /v1/policies              | 'tenant': 'OWNER'   | read    | not_found
      DeletePolicy     | DELETE /v1/policies/a         | 'tenant': 'OWNER'   | gate    | not_found
      PutSecret        | PUT /v1/secrets/a             | 'tenant': 'OWNER'   | gate    | not_found
      GetSecret        | GET /v1/secrets/a             | 'tenant': 'OWNER'   | read    | not_found
      ListSecrets      | GET /v1/secrets               | 'tenant': 'OWNER'   | read    | not_found
      DeleteSecret     | DELETE /v1/secrets/a          | 'tenant': 'OWNER'   | gate    | not_found
      PutTool          | PUT /v1/tools/a               | 'tenant': 'OWNER'   | gate    | not_found
      GetTool          | GET /v1/tools/a               | 'tenant': 'OWNER'   | gate    | not_found
      ListTools        | GET /v1/tools                 | 'tenant': 'OWNER'   | gate    | not_found
      DeleteTool       | DELETE /v1/tools/a            | 'tenant': 'OWNER'   | gate    | not_found
      PutWebhook       | PUT /v1/webhook               | 'tenant': 'OWNER'   | gate    | not_found
      GetWebhook       | GET /v1/webhook               | 'tenant': 'OWNER'   | gate    | not_found
      DeleteWebhook    | DELETE /v1/webhook            | 'tenant': 'OWNER'   | gate    | not_found
      ListApprovals    | GET /v1/approvals             | 'tenant': 'OWNER'   | approve | not_found
      GetGrant         | GET /v1/grants/OWNER          | 'tenant': 'OWNER'   | read    | not_found
      PutGrant         | PUT /v1/grants/OWNER          | 'tenant': 'OWNER'   | admin   | forbidden
      GetApproval      | GET /v1/approvals/ASKED       | 'id': 'ASKED'       | approve | not_found
      Approve          | POST /v1/approvals/ASKED/approve | 'id': 'ASKED'       | approve | not_found
      Reject           | POST /v1/approvals/ASKED/reject | 'id': 'ASKED'       | approve | not_found
      CreateSandbox    | POST /v1/sandboxes            | 'snapshot': 'SAVED' | run     | not_found
      ListSandboxes    | GET /v1/sandboxes             | 'tenant': 'OWNER'   | read    | not_found
      GetSandbox       | GET /v1/sandboxes/BOX         | 'id': 'BOX'         | read    | not_found
      UpdateSandbox    | POST /v1/sandboxes/BOX        | 'id': 'BOX'         | run     | not_found
      KillSandbox      | DELETE /v1/sandboxes/BOX      | 'id': 'BOX'         | run     | not_found
      PauseSandbox     | POST /v1/sandboxes/BOX/pause  | 'id': 'BOX'         | run     | not_found
      ResumeSandbox    | POST /v1/sandboxes/BOX/resume | 'id': 'BOX'         | run     | not_found
      ResetSandbox     | POST /v1/sandboxes/BOX/reset  | 'id': 'BOX'         | run     | not_found
      ForkSandbox      | POST /v1/sandboxes/BOX/fork   | 'id': 'BOX'         | run     | not_found
      GetSandboxUsage  | GET /v1/sandboxes/BOX/usage   | 'id': 'BOX'         | read    | not_found
      GetPort          | GET /v1/sandboxes/BOX/ports/80 | 'id': 'BOX', 'port': 80 | run     | not_found
      CreateSnapshot   | POST /v1/sandboxes/BOX/snapshots | 'id': 'BOX'         | run     | not_found
      Exec             | POST /v1/sandboxes/BOX/processes | 'id': 'BOX'         | run     | not_found
      StreamExec       | -                             | 'id': 'BOX'         | run     | not_found
      ListProcesses    | GET /v1/sandboxes/BOX/processes | 'id': 'BOX'         | run     | not_found
      FollowProcess    | GET /v1/sandboxes/BOX/processes/1/output | 'id': 'BOX', 'pid': 1 | run     | not_found
      WriteProcessStdin | POST /v1/sandboxes/BOX/processes/1/stdin | 'request': {'id': 'BOX', 'pid': 1} | run     | not_found
      SignalProcess    | POST /v1/sandboxes/BOX/processes/1/signal | 'id': 'BOX', 'pid': 1 | run     | not_found
      ResizeProcess    | POST /v1/sandboxes/BOX/processes/1/resize | 'id': 'BOX', 'pid': 1 | run     | not_found
      ReadFile         | GET /v1/sandboxes/BOX/files   | 'id': 'BOX'         | run     | not_found
      WriteFile        | PUT /v1/sandboxes/BOX/files   | 'request': {'id': 'BOX'} | run     | not_found
      RemoveFile       | DELETE /v1/sandboxes/BOX/files | 'id': 'BOX'         | run     | not_found
      StatFile         | GET /v1/sandboxes/BOX/files/stat | 'id': 'BOX'         | run     | not_found
      ListFiles        | GET /v1/sandboxes/BOX/files/list | 'id': 'BOX'         | run     | not_found
      MoveFile         | POST /v1/sandboxes/BOX/files/move | 'id': 'BOX', 'from': 'a' | run     | not_found
      MakeDirectory    | POST /v1/sandboxes/BOX/files/mkdir | 'id': 'BOX'         | run     | not_found
      WatchFiles       | GET /v1/sandboxes/BOX/files/watch | 'id': 'BOX'         | run     | not_found
      ReadArchive      | GET /v1/sandboxes/BOX/archive | 'id': 'BOX'         | run     | not_found
      WriteArchive     | PUT /v1/sandboxes/BOX/archive | 'request': {'id': 'BOX'} | run     | not_found
      RunCell          | POST /v1/sandboxes/BOX/cells  | 'id': 'BOX', 'code': '' | run | not_found
      StreamCell       | -                             | 'id': 'BOX', 'code': '' | run | not_found
      CreateContext    | POST /v1/sandboxes/BOX/contexts | 'id': 'BOX'       | run     | not_found
      ListContexts     | GET /v1/sandboxes/BOX/contexts | 'id': 'BOX'        | run     | not_found
      InterruptContext | POST /v1/sandboxes/BOX/contexts/bash/interrupt | 'id': 'BOX' | run | not_found
      RestartContext   | POST /v1/sandboxes/BOX/contexts/bash/restart | 'id': 'BOX' | run | not_found
      DeleteContext    | DELETE /v1/sandboxes/BOX/contexts/bash | 'id': 'BOX' | run    | not_found
      HaltTenant       | POST /v1/tenants/OWNER/halt   | 'name': 'OWNER'     | run     | not_found
      CreateVolume     | POST /v1/volumes              | 'tenant': 'OWNER'   | run     | not_found
      ListSnapshots    | GET /v1/snapshots             | 'tenant': 'OWNER'   | read    | not_found
      GetSnapshot      | GET /v1/snapshots/a           | 'tenant': 'OWNER'   | read    | not_found
      DeleteSnapshot   | DELETE /v1/snapshots/a        | 'tenant': 'OWNER'   | run     | not_found
      ListVolumes      | GET /v1/volumes               | 'tenant': 'OWNER'   | read    | not_found
      GetVolume        | GET /v1/volumes/a             | 'tenant': 'OWNER'   | read    | not_found
      DeleteVolume     | DELETE /v1/volumes/a          | 'tenant': 'OWNER'   | run     | not_found
      RotateStorageKey | POST /v1/storage/rotate       |                     | admin   | forbidden
      PutUpload        | PUT /v1/uploads?tenant=OWNER  | 'request': {'tenant': 'OWNER'} | templates | not_found
      BuildTemplate    | POST /v1/templates            | 'tenant': 'OWNER'   | templates | not_found
      StreamBuild      | -                             | 'tenant': 'OWNER'   | templates | not_found
      ListTemplates    | GET /v1/templates             | 'tenant': 'OWNER'   | read    | not_found
      GetTemplate      | GET /v1/templates/base        | 'tenant': 'OWNER'   | read    | not_found
      TagTemplate      | POST /v1/templates/a/tags     | 'tenant': 'OWNER'   | templates | not_found
      DeleteTemplate   | DELETE /v1/templates/a        | 'tenant': 'OWNER'   | templates | not_found
      ExportTemplate   | GET /v1/templates/base/export | 'tenant': 'OWNER'   | templates | not_found
      ListLanguages    | GET /v1/languages             | 'tenant': 'OWNER'   | read or run | not_found
      PutDefaultLimits | PUT /v1/limits                | 'tenant': 'OWNER'   | gate    | not_found
      ListDefaultLimits | GET /v1/limits               | 'tenant': 'OWNER'   | read    | not_found
      GetReceiptKey    | GET /v1/receipt-key           |                     | any     | ok
      -                | GET /q/metrics                |                     | metrics | forbidden
      """;

  private final String owner = api.newTenant("");
  private final Api ownersKey = api.newKey(owner, "run", "read");
  private final String keyId = api.get("/v1/keys?tenant=" + owner).at("/keys/0/id").asText();
  private final Api stranger =
      api.newKey(api.newTenant(""), "run", "read", "keys", "audit", "gate", "approve", "templates");

  static Stream<Row> rows() {
    return TABLE
        .lines()
        .map(line -> line.split("\\s*\\|\\s*", -1))
        .map(cells -> new Row(cells[0], cells[1], cells[2], cells[3], cells[4].strip()));
  }

  @Test
  void noOperationIsMissingFromTheTable() {
    assertThat(rows().filter(row -> !row.operation().equals("-")).map(Row::operation))
        .containsExactlyInAnyOrderElementsOf(
            Fixture.services()
                .flatMap(service -> service.getMethods().stream())
                .map(method -> method.getName())
                .toList());
    assertThat(rows().filter(row -> row.call().contains("/v1/")).map(Row::operation))
        .containsExactlyInAnyOrderElementsOf(
            api.get("/q/openapi?format=json").findValuesAsText("operationId"));
  }

  @Test
  void eachRefusesWhomItShould() {
    String run = ownersKey.occupy();
    String waiting = ownersKey.submit(Api.python("").with("approval", true));
    String asked =
        Host.eventually()
            .until(
                () -> api.get("/v1/approvals?run_id=" + waiting).at("/approvals/0/id").asText(),
                id -> !id.isEmpty());
    Box box = Box.make(ownersKey, "");
    String saved = box.ask("POST /snapshots", "'name': 'a', 'memory': false").get("id").asText();
    ownersKey.ask("POST /v1/volumes", "{'name': 'a', 'size_mib': 64}");
    UnaryOperator<String> aim =
        text ->
            text.replace("RUN", run)
                .replace("KEY", keyId)
                .replace("OWNER", owner)
                .replace("ASKED", asked)
                .replace("BOX", box.id())
                .replace("SAVED", saved);
    for (Row row : rows().toList()) {
      Api weak =
          api.newKey(
              owner,
              Stream.of("run", "read", "keys", "audit", "metrics", "gate", "approve", "templates")
                  .filter(
                      scope ->
                          !row.scope().contains(scope)
                              && !(scope.matches("gate|templates") && row.scope().contains("read")))
                  .toArray(String[]::new));
      String ifWeak = row.scope().equals("any") ? "ok" : "forbidden";
      Map.of(new Api(api.url(), ""), "unauthenticated", weak, ifWeak, stranger, row.foreign())
          .forEach(
              (client, expected) -> {
                String body = "{" + aim.apply(row.fields()) + "}";
                if (!row.call().equals("-")) {
                  assertThat(overRest(client, aim.apply(row.call()), body))
                      .as("%s", row)
                      .isEqualTo(expected);
                }
                if (!row.operation().equals("-")) {
                  assertThat(overGrpc(client, row.operation(), body))
                      .as("%s over gRPC", row)
                      .isEqualTo(expected);
                }
              });
    }
    assertThat(box.ask("DELETE", "").get("reason").asText()).isEqualTo("requested");
    assertThat(ownersKey.status(waiting)).isEqualTo("queued");
    ownersKey.ask("POST /v1/runs/" + waiting + "/cancel", "");
    assertThat(ownersKey.writeStdin(run, "untouched", true)).isEqualTo(204);
    assertThat(ownersKey.await(run).stdout()).isEqualTo("untouched\n");
    for (String listing : List.of("runs", "keys", "tenants", "usage")) {
      assertThat(stranger.get("/v1/" + listing).toString())
          .contains("\"" + stranger.get("/v1/tenants").at("/tenants/0/name").asText())
          .doesNotContain(owner, run, keyId, "default");
    }
    assertThat(Set.copyOf(stranger.get("/v1/audit?limit=1000").findValuesAsText("tenant")))
        .hasSize(1)
        .doesNotContain(owner);
    assertThat(stranger.call("GET /v1/runs/" + run, "").body().replace(run, "x"))
        .as("as if it did not exist")
        .isEqualTo(stranger.call("GET /v1/runs/x", "").body());
  }

  private static String overRest(Api client, String call, String body) {
    HttpResponse<String> reply = client.call(call, call.contains("/q/") ? "" : body);
    return reply.statusCode() < 300 ? "ok" : Api.parse(reply.body()).get("code").asText();
  }

  private static String overGrpc(Api client, String operation, String body) {
    var service =
        Fixture.services()
            .filter(each -> each.findMethodByName(operation) != null)
            .findFirst()
            .orElseThrow();
    Shell reply =
        Shell.run(
            Map.of(),
            "",
            "grpcurl",
            "-v",
            "-plaintext",
            "-import-path",
            "src/main/proto",
            "-proto",
            service.getFile().getName(),
            "-H",
            "x-api-key: " + client.key(),
            "-d",
            body.replace('\'', '"'),
            URI.create(client.url()).getAuthority(),
            service.getFullName() + "/" + operation);
    Matcher code = Pattern.compile("portfire-code: (\\w+)").matcher(reply.stdout());
    return reply.status() == 0 ? "ok" : code.find() ? code.group(1) : reply.toString();
  }
}
