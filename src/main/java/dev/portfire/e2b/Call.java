package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.api.Parley;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Client;
import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A call that has been admitted.
 *
 * @param parts what the stars of its route stand for
 * @param place the sandbox that its token is for
 */
record Call(Parley parley, List<String> parts, Optional<SandboxInfo> place) {
  static final int MAX_BODY = 8 << 20;

  /** The SDKs spoil a character that is split between two reads, or that is a line separator. */
  private static final JsonMapper ASCII =
      JsonMapper.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  static ObjectNode object() {
    return ASCII.createObjectNode();
  }

  static JsonNode tree(Object value) {
    return ASCII.valueToTree(value);
  }

  static byte[] bytesOf(Object value) throws IOException {
    return ASCII.writeValueAsBytes(value);
  }

  Client client() {
    return parley.client();
  }

  Caller caller() {
    return client().caller();
  }

  SandboxInfo sandbox() {
    return place.orElseThrow();
  }

  String id() {
    return place.map(SandboxInfo::id).orElseGet(parts::getFirst);
  }

  Asked body() throws IOException {
    return Asked.parse(parley.body(MAX_BODY));
  }

  Asked query() {
    return Asked.ofQuery(parley.query());
  }

  /** Null for the sandbox's own. */
  @Nullable String user() {
    String given = parley.header("Authorization").orElse("");
    if (!given.regionMatches(true, 0, "Basic ", 0, 6)) {
      return null;
    }
    try {
      return new String(Base64.getDecoder().decode(given.substring(6).strip()), UTF_8)
          .split(":", 2)[0];
    } catch (IllegalArgumentException e) {
      throw Refusal.invalid("user", "is not in base64");
    }
  }

  /** As in E2B, none is the home. */
  FileInfo.AtPath at(@Nullable String path, @Nullable String user) {
    return new FileInfo.AtPath(id(), path == null || path.isEmpty() ? "." : path, user);
  }

  void send(int status, Object value) throws IOException {
    parley.send(status, "application/json", bytesOf(value));
  }

  void done() throws IOException {
    parley.send(204, "application/json", new byte[0]);
  }
}
