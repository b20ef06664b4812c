package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The native API of cells, with bash, which every template has. */
@Tag("vm")
@Tag("level")
@Tag("forwarded")
class CellsTest extends Sandboxed {
  private static final String BASH = "'language': 'bash'";

  private static HttpRequest.Builder posting(Box box, String code, String fields) {
    var request = (ObjectNode) Api.parse("{" + fields.replace('\'', '"') + "}");
    return box.api()
        .to(box.path() + "/cells")
        .POST(HttpRequest.BodyPublishers.ofString(request.put("code", code).toString()));
  }

  static JsonNode cell(Box box, String code, String fields) {
    return Result.of(Api.send(posting(box, code, fields))).json();
  }

  private static String brief(JsonNode result) {
    return (result.get("status").asText() + " " + result.get("stdout").asText()).strip();
  }

  @Test
  void stateGoesWithAForkAndNotPastARestart() {
    Box box = box("");
    assertThat(brief(cell(box, "\ufeffx=6\r\ncd /tmp\r\n", BASH))).isEqualTo("ok");
    assertThat(brief(cell(box.forkIfAble(), "echo $x $PWD", BASH))).isEqualTo("ok 6 /tmp");
    box.tell("POST /contexts/bash/restart", "");
    JsonNode fresh = cell(box, "echo ${x-gone}; echo other >&2; (exit 3)", BASH);
    assertThat(brief(fresh)).isEqualTo("failed gone");
    assertThat(List.of("/stderr", "/exception/value", "/execution_count"))
        .map(path -> fresh.at(path).asText())
        .containsExactly("other\n", "3", "1");
    assertThat(box.ask("GET /processes", "").get("processes")).isEmpty();
    assertThat(logged(box.id(), "cell.started", 2).getLast().toString()).doesNotContain("gone");
  }

  @Test
  void anInterruptAndATimeoutKeepTheState() throws IOException {
    Box box = box("");
    try (Api.Events events =
        Box.started(client.stream(posting(box, "x=1; sleep 999; x=2", BASH)))) {
      Api.problem(Api.send(posting(box, "x=3", BASH + ", 'timeout_ms': 50")), 429, "queue_timeout");
      box.tell("POST /contexts/bash/interrupt", "");
      assertThat(events.last().at("/result/status").asText()).isEqualTo("interrupted");
    }
    assertThat(brief(cell(box, "while :; do :; done", BASH + ", 'timeout_ms': 500")))
        .isEqualTo("timed_out");
    assertThat(brief(cell(box, "echo $x", BASH))).isEqualTo("ok 1");
  }

  @Test
  @Tag("vm-only")
  void aCellThatAPausePartedFromItsClientCanBeInterrupted() throws IOException {
    Box box = box("");
    try (Api.Events events =
        Box.started(client.stream(posting(box, "x=1; echo; sleep 999", BASH)))) {
      assertThat(events.next().get("text").asText()).isEqualTo("\n");
      box.pause();
    }
    box.resume();
    box.tell("POST /contexts/bash/interrupt", "");
    assertThat(
            brief(cell(box, "f() { echo $x; (exit 4); echo more; }; set -e; f; echo more", BASH)))
        .isEqualTo("failed 1");
    assertThat(brief(cell(box, "echo $x; continue", BASH))).isEqualTo("ok 1");
  }

  @Test
  void aCommandThatMissedTheInterruptGetsAnother() throws IOException {
    Box box = box("");
    String deafAtFirst = "x=1; sh -c 'trap \"exec sleep 999\" INT; echo; while :; do :; done'";
    try (Api.Events events = Box.started(client.stream(posting(box, deafAtFirst, BASH)))) {
      assertThat(events.next().get("text").asText()).isEqualTo("\n");
      box.tell("POST /contexts/bash/interrupt", "");
      assertThat(events.last().at("/result/status").asText()).isEqualTo("interrupted");
    }
    assertThat(brief(cell(box, "echo $x", BASH))).isEqualTo("ok 1");
  }

  @Test
  void limitsAndLosses() {
    Box box = box("");
    JsonNode cut = cell(box, "echo aéé", BASH + ", 'output_bytes': 4");
    assertThat(brief(cut) + " " + cut.get("truncated")).isEqualTo("ok aé true");
    assertThat(cell(box, "exit 3", BASH).at("/exception/value").asText()).contains("exited with 3");
    assertThat(brief(cell(box, "echo again", BASH))).isEqualTo("ok again");
    assertThat(cell(box, "1", "").at("/exception/value").asText())
        .contains("no IPython", "code-interpreter-v1");
    Api.problem(Api.send(posting(box, "", "'language': 'r'")), 400, "unknown_language");
    Api.problem(Api.send(posting(box, "", "'context': 'other'")), 404, "not_found");
    Api.problem(Api.send(posting(box("'modules': ['math']"), "", "")), 403, "forbidden");
  }

  @Test
  void theGateHoldsCellsAsItDoesProcesses() {
    put("secrets/WORD", "{'value': 'sesame-street', 'plain': true}");
    put("policies/careful", "{'secrets': ['WORD'], 'watch': {'screen': {'refuse': ['rm -rf']}}}");
    Box box = box("'policy': 'careful'");
    assertThat(brief(cell(box, "echo ${#WORD} $WORD", BASH)))
        .startsWith("ok 13 ")
        .doesNotContain("sesame");
    Api.problem(Api.send(posting(box, "rm -rf x", BASH)), 403, "forbidden");
  }
}
