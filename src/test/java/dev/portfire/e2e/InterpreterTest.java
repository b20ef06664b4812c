package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** All that needs the template code-interpreter-v1, which its first use builds. */
@Tag("emulated")
class InterpreterTest extends Sandboxed {
  private static final String TEMPLATE =
      "'template': 'code-interpreter-v1', 'limits': {'memory_mib': 1024}";

  @TempDir Path directory;

  @BeforeAll
  static void buildIt() {
    Api admin = Server.shared().api;
    HttpResponse<String> made =
        Api.send(
            admin
                .to("/v1/sandboxes")
                .timeout(Duration.ofMinutes(20))
                .POST(HttpRequest.BodyPublishers.ofString(Box.request(TEMPLATE))));
    assertThat(made.statusCode()).as(made.body()).isEqualTo(201);
    admin.ask("DELETE /v1/sandboxes/" + Api.parse(made.body()).get("id").asText(), "");
  }

  /** Without the sites' authority, whose variables would make every context start afresh. */
  private Clients clients() {
    api.ask("PUT /v1/grants/" + tenant, "{'network': {'allow': ['api.test']}, 'root': true}");
    return new Clients(client, directory, Map.of());
  }

  @Test
  void throughThePythonSdk() {
    clients().pytest("test_interpreter.py");
  }

  @Test
  void throughTheJavaScriptSdk() {
    clients().node("cells");
  }

  @Test
  void throughMcp() {
    clients().pytest("test_mcp.py -k plots");
  }

  @Test
  void theParkedInterpreterGainsNothingAndSharesNoSeed() {
    List<String> seen =
        Stream.of(box(TEMPLATE), box(TEMPLATE))
            .map(
                box ->
                    CellsTest.cell(
                            box,
                            """
                            import os, random, sys
                            assert 'numpy' in sys.modules and 'NoNewPrivs:\\t1' in open('/proc/self/status').read()
                            assert os.system('sudo true') != 0
                            print(random.random(), sys.modules['numpy'].random.rand())
                            """,
                            "")
                        .get("stdout")
                        .asText())
            .flatMap(line -> Stream.of(line.split(" ", -1)))
            .toList();
    assertThat(seen).hasSize(4).doesNotHaveDuplicates();
  }

  @Test
  void aStricterProfileGetsAFreshInterpreterAndCannotReachTheParkedOne() {
    Box box =
        box(
            TEMPLATE
                + ", 'profile': {'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [{'names':"
                + " ['symlink'], 'action': 'SCMP_ACT_ERRNO'}]}");
    assertThat(box.exec("cd /proc/$(pgrep -f '[c]ellpython'); ls fd", "").stderr())
        .contains("Permission denied");
    assertThat(
            CellsTest.cell(box, "import os; os.symlink('a', 'b')", "")
                .at("/exception/name")
                .asText())
        .isEqualTo("PermissionError");
  }
}
