package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** E2B's published SDKs, unmodified. */
@Tag("vm")
@Tag("forwarded")
class E2bTest extends Sandboxed {
  @TempDir Path directory;

  private final Api owner = api.newKey(tenant, "run", "read", "templates");

  private Clients clients() {
    grant(", 'root': true");
    return new Clients(owner, directory, Map.of("TEST_SITE", fill("api.test:$HTTP")));
  }

  @Test
  void commandsAndFilesInPython() {
    clients().pytest("test_e2b_guest.py");
  }

  @Test
  void livesVolumesAndTemplatesInPython() {
    clients().pytest("test_e2b_control.py");
  }

  @Test
  void javaScript() {
    clients().node("sandboxes");
  }

  private int inSandbox(String id, String header, String token, String call) {
    String[] parts = call.split(" ", 2);
    return Api.send(
            api.anonymous(parts[1])
                .header("E2b-Sandbox-Id", id)
                .header(header, token)
                .method(parts[0], HttpRequest.BodyPublishers.noBody()))
        .statusCode();
  }

  @Test
  void aTokenIsForOneSandboxAndEndsWithItsKey() {
    JsonNode made = owner.ask("POST /v2/sandboxes", "{'templateID': 'base', 'memoryMB': 256}");
    String id = made.get("sandboxID").asText();
    String token = made.get("envdAccessToken").asText();
    String traffic = made.get("trafficAccessToken").asText();
    assertThat(inSandbox(id, "X-Access-Token", token, "GET /health")).isEqualTo(204);
    assertThat(inSandbox(id, "E2B-Traffic-Access-Token", traffic, "GET /contexts")).isEqualTo(200);
    assertThat(
            List.of(
                inSandbox(box("").id(), "X-Access-Token", token, "GET /health"),
                inSandbox(id, "X-Access-Token", traffic, "GET /health"),
                inSandbox(id, "E2B-Traffic-Access-Token", traffic, "GET /files?path=.profile"),
                inSandbox(id, "E2B-Traffic-Access-Token", traffic, "POST /execute"),
                inSandbox(id, "X-Other", token, "GET /contexts"),
                inSandbox(id, "X-API-Key", token, "GET /v2/sandboxes"),
                inSandbox(id, "X-API-Key", token, "GET /v1/sandboxes")))
        .containsOnly(401);
    assertThat(api.newClient("").call("GET /sandboxes/" + id, "").statusCode()).isEqualTo(404);
    String keyId = logged(id, "sandbox.created", 1).getFirst().get("key_id").asText();
    api.ask("POST /v1/keys/" + keyId + "/rotate", "{'grace_ms': 600000}");
    String inGrace =
        owner.ask("POST /sandboxes/" + id + "/connect", "").get("envdAccessToken").asText();
    assertThat(inGrace).as("the old secret gets no token of the new one's").isEqualTo(token);
    api.ask("DELETE /v1/keys/" + keyId, "");
    assertThat(inSandbox(id, "X-Access-Token", token, "GET /health")).isEqualTo(401);
  }

  @Test
  void sudoNeedsBothTheRequestAndTheGrant() {
    Api.problem(client.call("POST /v1/sandboxes", Box.request("'sudo': true")), 403, "forbidden");
    String id =
        owner
            .ask("POST /sandboxes", "{'templateID': 'base', 'memoryMB': 256}")
            .get("sandboxID")
            .asText();
    grant(", 'root': true");
    for (Box without : List.of(new Box(client, id), box("'root': true"))) {
      assertThat(without.exec("sudo id -u", "").exited(1).stderr()).contains("no new privileges");
      Api.problem(without.write("/etc/new", ""), 403, "permission_denied");
    }
    Box with = box("'sudo': true");
    assertThat(with.sh("sudo id -u")).isEqualTo("0");
    int waiting = with.background("read; sudo id -u 2>&- || echo refused; sleep 999");
    grant("");
    assertThat(with.recall(waiting)).isEqualTo("refused");
    api.run(Api.bash("sudo id -u")).exited(1);
  }
}
