package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.util.List;

/** A sandbox, as a client sees it. Fields are JSON with single quotes. */
record Box(Api api, String id) {
  /** Small, and with a deadline that fits a slow host. */
  static Box make(Api api, String fields) {
    return new Box(api, api.ask("POST /v1/sandboxes", request(fields)).get("id").asText());
  }

  static String request(String fields) {
    var request = (ObjectNode) Api.parse("{" + fields.replace('\'', '"') + "}");
    request.putIfAbsent("ttl_ms", request.numberNode(7_200_000));
    ObjectNode limits = request.withObject("/limits");
    limits.putIfAbsent("memory_mib", request.numberNode(256));
    limits.putIfAbsent("timeout_ms", request.numberNode(Host.PATIENCE.toMillis() / 2));
    return request.toString();
  }

  String path() {
    return "/v1/sandboxes/" + id;
  }

  /** A call such as {@code POST /pause}, or a method alone. */
  HttpResponse<String> call(String call, String fields) {
    return api.call(under(call), fields.isEmpty() ? "" : "{" + fields + "}");
  }

  JsonNode ask(String call, String fields) {
    return api.ask(under(call), fields.isEmpty() ? "" : "{" + fields + "}");
  }

  private String under(String call) {
    return (call.contains(" ") ? call : call + " ").replaceFirst(" ", " " + path());
  }

  /** One whose reply is empty. */
  void tell(String call, String fields) {
    HttpResponse<String> reply = call(call, fields);
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
  }

  JsonNode info() {
    return ask("GET", "");
  }

  /** With its reason, if it has one. */
  String state() {
    JsonNode info = info();
    return (info.get("state").asText() + " " + info.get("reason").asText("")).strip();
  }

  void await(String state) {
    Host.eventually().untilAsserted(() -> assertThat(state()).isEqualTo(state));
  }

  void pause() {
    assertThat(ask("POST /pause", "").get("state").asText()).isEqualTo("paused");
  }

  JsonNode resume() {
    return ask("POST /resume", "");
  }

  /** For a test of something else, which holds on every level. */
  void pauseIfAble() {
    if (Host.IS_VM) {
      pause();
    }
  }

  /** As {@link #pauseIfAble}. */
  Box forkIfAble() {
    return Host.IS_VM ? fork(1).getFirst() : this;
  }

  List<Box> fork(int count) {
    return ask("POST /fork", "'count': " + count)
        .get("sandboxes")
        .valueStream()
        .map(copy -> new Box(api, copy.get("id").asText()))
        .toList();
  }

  HttpRequest.Builder starting(String script, String fields) {
    var request = (ObjectNode) Api.parse("{" + fields.replace('\'', '"') + "}");
    return api.to(path() + "/processes")
        .POST(BodyPublishers.ofString(request.put("shell", script).toString()));
  }

  Result exec(String script, String fields) {
    return Result.of(Api.send(starting(script, fields)));
  }

  /** The output of a script that must succeed. */
  String sh(String script) {
    return exec("set -e; " + script, "").exited(0).stdout().strip();
  }

  static String python(String code) {
    return "exec python3 -uc " + Shell.quote(code);
  }

  /** Returns its pid. Its stdin stays open. */
  int background(String script) {
    return exec(script, "'background': true, 'stdin_open': true").json().get("pid").asInt();
  }

  Api.Events follow(int pid, long offset) throws IOException {
    return started(
        api.stream(api.to(path() + "/processes/" + pid + "/output?stdout_offset=" + offset)));
  }

  static Api.Events started(Api.Events events) throws IOException {
    assertThat(events.next().get("type").asText()).isEqualTo("started");
    return events;
  }

  void type(int pid, String text, boolean close) {
    HttpResponse<String> reply =
        Api.send(
            api.to(path() + "/processes/" + pid + "/stdin?close=" + close)
                .POST(BodyPublishers.ofString(text)));
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
  }

  /** Starts a process that has the word only in its memory, and returns its pid. */
  int remember(String word) {
    int pid = background("read word; echo; while read; do echo $word; done");
    assertThat(converse(pid, word + "\n")).isEmpty();
    return pid;
  }

  String recall(int pid) {
    return converse(pid, "\n");
  }

  private String converse(int pid, String line) {
    try (Api.Events events = follow(pid, -1)) {

      type(pid, line, false);
      return new String(events.next().required("data_base64").binaryValue(), UTF_8).strip();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  HttpRequest.Builder file(String route, String file) {
    return api.to(path() + route + "?path=" + URLEncoder.encode(file, UTF_8));
  }

  HttpResponse<String> write(String file, String content) {
    return Api.send(file("/files", file).PUT(BodyPublishers.ofString(content)));
  }

  String read(String file) {
    HttpResponse<String> reply = Api.send(file("/files", file));
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    return reply.body();
  }
}
