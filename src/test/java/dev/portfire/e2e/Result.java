package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Text;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A run's result, with the assertions that tests chain. */
record Result(JsonNode json) {
  static Result of(HttpResponse<String> response) {
    assertThat(response.statusCode()).as(Text.printable(response.body(), 2000)).isEqualTo(200);
    return new Result(Api.parse(response.body()));
  }

  String text(String field) {
    return json.required(field).asText();
  }

  String stdout() {
    return text("stdout");
  }

  String stderr() {
    return text("stderr");
  }

  long usage(String field) {
    return json.required("usage").required(field).asLong();
  }

  Result exited(int code) {
    assertThat(text("status") + " " + text("exit_code") + " " + text("signal"))
        .as(this::toString)
        .isEqualTo("exited " + code + " null");
    return this;
  }

  Result ended(String status) {
    assertThat(text("status") + " " + text("exit_code"))
        .as(this::toString)
        .isEqualTo(status + " null");
    return this;
  }

  Result hit(String... limits) {
    assertThat(json.required("limits_hit").valueStream().map(JsonNode::asText))
        .as(this::toString)
        .containsExactly(limits);
    return this;
  }

  /** Contents as Latin-1, so that each byte is a character. */
  Map<String, String> files() {
    Map<String, String> files = new TreeMap<>();
    for (JsonNode file : json.required("files")) {
      byte[] content = Base64.getDecoder().decode(file.get("content_base64").asText());
      assertThat(file.get("size").asInt()).isEqualTo(content.length);
      files.put(file.get("path").asText(), new String(content, ISO_8859_1));
    }
    return files;
  }

  Map<String, String> omitted() {
    return json.required("files_omitted")
        .valueStream()
        .collect(
            Collectors.toMap(
                file -> file.get("path").asText(), file -> file.get("reason").asText()));
  }

  @Override
  public String toString() {
    return Text.printable(json.toString(), 3000);
  }
}
