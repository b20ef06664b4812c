package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.sandbox.Tars;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** Builds, as a client sees them. */
record Building(Api api) {
  /** A build that was followed to its end. */
  record Outcome(String log, JsonNode last) {
    String digest() {
      assertThat(last.path("type").asText()).as("%s after %s", last, log).isEqualTo("result");
      return last.at("/result/digest").asText();
    }

    String failure() {
      assertThat(last.has("code")).as("%s", last).isTrue();
      return last.get("code").asText() + ": " + last.get("detail").asText();
    }
  }

  static Api.Request of(String name) {
    return Api.request().with("name", name).limit("timeout_ms", 600_000);
  }

  /** In small VMs. */
  static Api.Request of(String name, String dockerfile) {
    return of(name).with("dockerfile", dockerfile).limit("memory_mib", 256).limit("disk_mib", 512);
  }

  String upload(HttpRequest.BodyPublisher tar) {
    HttpResponse<String> reply = Api.send(api.to("/v1/uploads").PUT(tar));
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    return Api.parse(reply.body()).get("id").asText();
  }

  static byte[] tar(Map<String, byte[]> files) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var tar = Tars.writer(bytes, UTF_8)) {
      for (Map.Entry<String, byte[]> file : files.entrySet()) {
        var entry = new TarArchiveEntry(file.getKey());
        entry.setSize(file.getValue().length);
        entry.setUserId(4321);
        tar.putArchiveEntry(entry);
        tar.write(file.getValue());
        tar.closeArchiveEntry();
      }
    }
    return bytes.toByteArray();
  }

  String upload(Map<String, byte[]> files) throws IOException {
    return upload(BodyPublishers.ofByteArray(tar(files)));
  }

  HttpRequest.Builder starting(Api.Request request) {
    return api.to("/v1/templates").POST(BodyPublishers.ofString(request.toString()));
  }

  Outcome build(Api.Request request) {
    List<JsonNode> events =
        Api.send(starting(request).header("Accept", "application/x-ndjson"))
            .body()
            .lines()
            .map(Api::parse)
            .toList();
    var log = new StringBuilder();
    for (JsonNode event : events) {
      log.append(event.hasNonNull("text") ? event.get("text").asText() + "\n" : "")
          .append(
              new String(Base64.getDecoder().decode(event.path("data_base64").asText("")), UTF_8));
    }
    return new Outcome(log.toString(), events.getLast());
  }
}
