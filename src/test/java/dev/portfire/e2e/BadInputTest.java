package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("emulated")
class BadInputTest extends SharedServer {
  /** Each refusal of {@code PlanTest} takes this same way. Here: that none costs a VM. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"code": "x"                                               | 400 | malformed_json     |
          {"code": 1}                                                | 400 | invalid_request    | code
          {"code": "", "timeout": 1}                                 | 400 | unknown_field      | timeout
          {"code": "", "language": "cobol"}                          | 400 | unknown_language   | language
          {"code": "", "limits": {"memory_mib": 99999}}              | 400 | limit_over_ceiling | limits.memory_mib
          {"code": "", "files": [{"path": "/etc/x", "content": ""}]} | 400 | invalid_request    | files[0].path
          {"code": "", "collect": ["a/../../*"]}                     | 400 | invalid_request    | collect[0]
          """)
  void isRefusedBeforeAnyVmIsLeased(String body, int status, String code, String field) {
    server.awaitIdle();
    List<Server.Vmm> before = server.vms();
    assertThat(Api.problem(Api.send(api.posting(body)), status, code).path("field").asText(null))
        .isEqualTo(field);
    assertThat(server.vms()).isEqualTo(before);
  }

  @Test
  void pastItsOwnScratchSpace() {
    JsonNode problem =
        Api.problem(
            Api.send(
                api.posting(python("").limit("tmp_mib", 1).file("a", "x".repeat(1 << 20) + "x"))),
            413,
            "request_too_large");
    assertThat(problem.get("detail").asText()).contains("tmp_mib");
  }

  @Test
  void aDeclaredExcessIsRefusedUnread() throws IOException {
    try (Socket socket = connect()) {
      socket
          .getOutputStream()
          .write(
              ("POST /v1/runs HTTP/1.1\r\nHost: x\r\nX-API-Key: "
                      + api.key()
                      + "\r\nContent-Length: 67108865\r\n\r\n")
                  .getBytes(UTF_8));
      assertThat(new String(socket.getInputStream().readNBytes(12), UTF_8))
          .isEqualTo("HTTP/1.1 413");
    }
  }

  @Test
  void clientsThatSendItAllStillHearWhy() {
    byte[] body = ("{\"code\": \"" + "x".repeat(65 << 20) + "\"}").getBytes(UTF_8);
    Api.problem(
        Api.send(api.to("/v1/runs").POST(BodyPublishers.ofByteArray(body))),
        413,
        "request_too_large");
    Api.problem(
        Api.send(
            api.to("/v1/runs")
                .POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body)))),
        413,
        "request_too_large");
  }

  @Test
  void aBodyIsJsonWhateverItsDeclaredType() {
    for (String type : List.of("application/x-www-form-urlencoded", "text/plain; charset=utf-8")) {
      Result.of(
              Api.send(
                  api.to("/v1/runs")
                      .header("Content-Type", type)
                      .expectContinue(true)
                      .POST(
                          BodyPublishers.ofString(
                              "\uFEFF{\r\n\r\n\"code\": \"exit(2)\"\r\n}\r\n"))))
          .exited(2);
    }
  }

  @Test
  void aConnectionWithoutAKeyIsNotKeptButASilentRunIs() throws IOException {
    try (Api.Events run = api.stream(python("print(input())").with("stdin_open", true));
        Socket stranger = connect()) {
      assertThat(stranger.getInputStream().read()).isEqualTo(-1);
      assertThat(api.writeStdin(run.id(), "still here", true)).isEqualTo(204);
      run.expect("still here\n");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"/v1/runs?%zz", "/v1/runs/%f", "/v1/%", "/q/openapi?%", "/v1/runs/{id}"})
  void aBrokenEscapeIsNamed(String path) throws IOException {
    try (Socket socket = connect()) {
      socket
          .getOutputStream()
          .write(
              "GET %s HTTP/1.1\r\nHost: x\r\nX-API-Key: %s\r\nConnection: close\r\n\r\n"
                  .formatted(path, api.key())
                  .getBytes(UTF_8));
      assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
          .startsWith("HTTP/1.1 400")
          .contains("invalid_request", "URL is not valid");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"runs", "usage", "audit"})
  void aMisspeltTenantIsNotOneWithNothing(String listing) {
    Api.problem(api.call("GET /v1/" + listing + "?tenant=nosuch", ""), 404, "not_found");
  }

  @Test
  void aKeyInPlaceOfItsIdIsNeitherEchoedNorLogged() {
    Api client = api.newClient("");
    assertThat(
            Api.problem(client.call("DELETE /v1/keys/" + client.key(), ""), 404, "not_found")
                .toString())
        .doesNotContain(client.key());
    Host.eventually()
        .untilAsserted(
            () ->
                assertThat(client.get("/v1/audit").toString())
                    .contains("DELETE /v1/keys/e2b_...")
                    .doesNotContain(client.key()));
  }

  private Socket connect() throws IOException {
    var socket = new Socket(InetAddress.getLoopbackAddress(), URI.create(api.url()).getPort());
    socket.setSoTimeout((int) Host.PATIENCE.toMillis());
    return socket;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/v1/runs",
        "/v1/pool",
        "/v1/runs/x/stdin",
        "//v1/pool",
        "/q/health/live/../../../v1/pool",
        "/%761/pool"
      })
  void needsAKey(String path) {
    Api.problem(Api.send(api.anonymous(path)), 401, "unauthenticated");
    Api.problem(
        Api.send(
            api.anonymous(path)
                .header("X-API-Key", api.key() + "0")
                .POST(BodyPublishers.ofString("{}"))),
        401,
        "unauthenticated");
  }

  @Test
  void healthAndOpenApiAreOpen() {
    for (String path : List.of("/q/health/live", "/q/health/ready", "/q/openapi")) {
      assertThat(Api.send(api.anonymous(path)).statusCode()).isEqualTo(200);
    }
  }

  @Test
  void butTakeNoBody() {
    Api.problem(
        Api.send(api.anonymous("/q/openapi").method("GET", BodyPublishers.ofString("x"))),
        401,
        "unauthenticated");
  }

  @Test
  void otherRoutesAndMethods() {
    Api.problem(Api.send(api.to("/v1/nothing")), 404, "not_found");
    Api.problem(Api.send(api.to("/v1/runs").DELETE()), 405, "method_not_allowed");
    Api.problem(
        Api.send(api.to("/v1/runs/x/stdin?close=maybe").POST(BodyPublishers.noBody())),
        400,
        "invalid_request");
  }
}
