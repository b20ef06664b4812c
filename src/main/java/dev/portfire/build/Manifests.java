package dev.portfire.build;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import dev.portfire.template.ImageConfig;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Reads the JSON of the OCI image format, and Docker's, which is the same where it matters. */
final class Manifests {
  static final int MAX_BYTES = 4 << 20;
  private static final int MAX_NESTING = 4;

  private static final JsonMapper JSON =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxTokenCount(200_000)
                          .maxNestingDepth(32)
                          .build())
                  .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                  .build())
          .build();

  private Manifests() {}

  static JsonNode parse(byte[] document) throws IOException {
    if (document.length > MAX_BYTES) {
      throw new Downloads.Final("a manifest or a configuration is over 4 MiB");
    }
    try {
      return JSON.readTree(document);
    } catch (JsonProcessingException e) {
      throw new IOException("a manifest or a configuration is not JSON, or is too intricate", e);
    }
  }

  static String digestOf(byte[] document) {
    return "sha256:" + HexFormat.of().formatHex(Digests.sha256().digest(document));
  }

  /** It goes into paths and URLs. */
  static String digest(JsonNode value) throws IOException {
    if (!value.asText().matches("sha256:[0-9a-f]{64}")) {
      throw new IOException(Text.quote(value.asText()) + " is not a SHA-256 digest");
    }
    return value.asText();
  }

  static void verify(String what, String wanted, String found) throws IOException {
    if (!wanted.equals(found)) {
      throw new IOException(what + " should have the digest " + wanted + ", and has " + found);
    }
  }

  static JsonNode fetch(Blobs blobs, String digest, boolean isManifest) throws IOException {
    byte[] document = blobs.document(digest, isManifest);
    if (document.length <= MAX_BYTES) {
      verify(isManifest ? "a manifest" : "the configuration", digest, digestOf(document));
    }
    return parse(document);
  }

  /** The manifest for this platform, through any indexes. */
  static JsonNode choose(Blobs blobs, JsonNode top) throws IOException {
    JsonNode document = top;
    for (int depth = 0; depth < MAX_NESTING && document.has("manifests"); depth++) {
      List<JsonNode> all = document.get("manifests").valueStream().toList();
      JsonNode chosen =
          all.stream()
              .filter(each -> !each.has("platform") || isOurs(each.get("platform")))
              .min(Comparator.comparing(each -> each.at("/platform/variant").asText()))
              .orElseThrow(
                  () ->
                      foreign(
                          all.stream().map(each -> platformOf(each.path("platform"))).toList()));
      document = fetch(blobs, digest(chosen.path("digest")), true);
    }
    if (!document.has("config") || !document.has("layers")) {
      throw new IOException("its manifest is not an image's, or is of Docker's schema 1");
    }
    return document;
  }

  private static String platformOf(JsonNode fields) {
    return fields.path("os").asText("linux") + "/" + fields.path("architecture").asText("amd64");
  }

  private static boolean isOurs(JsonNode fields) {
    return platformOf(fields).equals("linux/amd64");
  }

  private static IOException foreign(List<String> platforms) {
    return new IOException(
        "it is not for linux/amd64, but for " + Text.printable(platforms.toString(), 300));
  }

  static ImageConfig configOf(JsonNode document) throws IOException {
    if (!isOurs(document)) {
      throw foreign(List.of(platformOf(document)));
    }
    JsonNode config = document.path("config");
    Map<String, String> env = new HashMap<>();
    for (String pair : strings(config.path("Env"))) {
      String[] parts = pair.split("=", 2);
      env.put(parts[0], parts.length > 1 ? parts[1] : "");
    }
    String workdir = config.path("WorkingDir").asText("");
    return new ImageConfig(
        config.path("User").asText(""),
        env,
        workdir.isEmpty() ? "" : "/" + Copying.clean(workdir),
        strings(config.path("Entrypoint")),
        strings(config.path("Cmd")),
        strings(config.path("Shell")));
  }

  static List<String> strings(JsonNode list) {
    return list.valueStream().map(JsonNode::asText).toList();
  }
}
