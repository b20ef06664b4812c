package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpRequest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("emulated")
@Tag("forwarded")
class McpTest extends SharedServer {
  private static final String PING = "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"ping\"}";

  @TempDir Path directory;

  private final Api client = api.newClient("");

  @Test
  void theOfficialClient() {
    new Clients(client, directory, Map.of()).pytest("test_mcp.py -k 'not plots'");
  }

  @Test
  void theConformanceSuite() {
    assertThat(new Clients(client, directory, Map.of()).run("node conformance.mjs"))
        .contains("0 failed");
  }

  private static int status(HttpRequest.Builder request, String body) {
    return Api.send(request.POST(HttpRequest.BodyPublishers.ofString(body))).statusCode();
  }

  @Test
  void aKeyIsNeededAndAForeignPageIsRefused() {
    assertThat(status(client.to("/mcp").header("Origin", "http://localhost:6274"), PING))
        .isEqualTo(200);
    assertThat(status(client.anonymous("/mcp"), PING)).isEqualTo(401);
    for (String origin : List.of("https://other.test", "http://localhost.other.test", "null")) {
      assertThat(status(client.to("/mcp").header("Origin", origin), PING)).isEqualTo(403);
    }
    for (String wrong : List.of("", "{", "[]", "{}", "{\"method\": {}, \"id\": []}")) {
      assertThat(status(client.to("/mcp"), wrong)).as(wrong).isEqualTo(400);
    }
  }

  @Test
  void withNoDaemonTheCommandStartsOneAndEndsIt() {
    try (Server unstarted = Server.seeded()) {
      assertThat(Host.sh("echo " + Shell.quote(PING) + " | " + unstarted.command("mcp")))
          .contains("\"result\":{}");
      Host.eventually()
          .until(
              () ->
                  Host.sh("echo " + unstarted.home + "/daemon.ur[l] " + unstarted.home + "/vms/*")
                      .isEmpty());
    }
  }
}
