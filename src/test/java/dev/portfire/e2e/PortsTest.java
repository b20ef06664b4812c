package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
@Tag("forwarded")
class PortsTest extends Sandboxed {
  private static final String SERVER =
      """
      import http.server
      class Handler(http.server.BaseHTTPRequestHandler):
          protocol_version = 'HTTP/1.1'
          def do_POST(self):
              body = f'{self.path} {self.headers}'.encode() + self.rfile.read(int(self.headers['Content-Length'] or 0))
              self.send_response(200)
              self.send_header('Set-Cookie', 'wide=1; Domain=localhost')
              self.send_header('Content-Length', len(body))
              self.end_headers()
              self.wfile.write(body)
          def do_GET(self):
              if self.headers['Upgrade'] != 'websocket': return self.do_POST()
              self.wfile.write(b'HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n')
              for line in self.rfile: self.wfile.write(line.upper())
      server = http.server.ThreadingHTTPServer(('127.0.0.1', 8000), Handler)
      print('up')
      server.serve_forever()
      """;

  /** curl takes every name under localhost for loopback. */
  private static String visit(String arguments) {
    return Host.sh("set -f; curl -sSi --noproxy '*' " + arguments);
  }

  @Test
  void aTokenOpensOnePortOnAnOriginOfItsOwn() throws IOException {
    Box box = box("'auto_resume': true");
    try (Api.Events events = box.follow(box.background(Box.python(SERVER)), 0)) {
      events.expect("up\n");
    }
    JsonNode access = box.ask("GET /ports/8000", "");
    String url = access.get("url").asText();
    String token = access.get("token").asText();
    String header = " -H 'Portfire-Token: " + token + "' ";
    assertThat(URI.create(url).getHost()).isEqualTo("8000-" + box.id() + ".localhost");
    assertThat(URI.create(url).getPort()).isNotEqualTo(server.port());
    assertThat(visit(header + "-d sent " + url + "v1/pool?a=b"))
        .startsWith("HTTP/1.1 200")
        .contains("/v1/pool?a=b")
        .endsWith("sent")
        .doesNotContain(token, "wide=1");

    String link = access.get("link").asText();
    assertThat(visit(link))
        .startsWith("HTTP/1.1 303")
        .containsOnlyOnce(token)
        .contains("Set-Cookie: portfire_token=" + token, "HttpOnly", "Location: /\r\n");
    assertThat(visit("--path-as-is " + Shell.quote(link.replace("/?", "//elsewhere/?a=b&"))))
        .contains("Location: /elsewhere/?a=b\r\n");
    String cookie =
        " -H 'Cookie: portfire_token=" + token + "; own=1; portfire_session_7411=console' ";
    assertThat(visit(cookie + "-e " + link + " " + url))
        .contains("Cookie: own=1")
        .doesNotContain(token, "console");
    for (String wrong :
        List.of(
            "",
            header.replace("8000-", "8001-"),
            "-H 'X-API-Key: " + client.key() + "'",
            cookie + "-H 'Origin: http://other.localhost'",
            cookie + "-H 'Host: 8001-" + box.id() + ".localhost'")) {
      assertThat(visit(wrong + " " + url)).as(wrong).startsWith("HTTP/1.1 401");
    }
    Api.problem(new Api(api.url(), token).call("GET " + box.path(), ""), 401, "unauthenticated");
    assertThat(visit("-d sent " + box.ask("GET /ports/8001", "").get("link").asText()))
        .startsWith("HTTP/1.1 502")
        .contains("port_closed");

    box.pauseIfAble();
    assertThat(
            Host.sh(
                """
                exec 3<>/dev/tcp/127.0.0.1/%d
                printf 'GET / HTTP/1.1\\r\\nHost: a\\r\\nPortfire-Token: %s\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n' >&3
                while read -r line <&3 && ((${#line} > 1)); do echo $line; done
                for frame in one two; do echo $frame >&3; read -r line <&3; echo $line; done
                """
                    .formatted(URI.create(url).getPort(), token)))
        .startsWith("HTTP/1.1 101")
        .endsWith("ONE\nTWO");
    box.ask("DELETE", "");
    assertThat(visit(header + url)).startsWith("HTTP/1.1 410");
  }
}
