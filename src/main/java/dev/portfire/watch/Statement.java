package dev.portfire.watch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.SignatureException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a receipt says, as an in-toto statement. Its subjects are what came out. */
public final class Statement {
  private static final String FIELD = "receipt";
  private static final JsonMapper SORTED =
      JsonMapper.builder().enable(JsonNodeFeature.WRITE_PROPERTIES_SORTED).build();

  private final ObjectNode tree =
      SORTED.createObjectNode().put("_type", "https://in-toto.io/Statement/v1");
  private final ArrayNode outputs = tree.putArray("subject");
  private final ObjectNode predicate =
      tree.put("predicateType", "urn:portfire:receipt:v1").putObject("predicate");
  private final ArrayNode inputs = predicate.putArray("inputs");

  /** It covers the whole of that result, as the API gives it. */
  public Statement(JsonNode result) {
    List<String> fields =
        result
            .propertyStream()
            .map(Map.Entry::getKey)
            .filter(name -> !name.equals(FIELD))
            .sorted()
            .toList();
    fields.forEach(predicate.putArray("result_fields")::add);
    add(outputs, "result", digestOf(result, fields));
  }

  public Statement output(String name, byte[] content) {
    return add(outputs, name, sha256(content));
  }

  /** By its exact bytes, which a result has only where they are not that text. */
  public Statement output(String name, @Nullable String text, @Nullable Bytes exact) {
    return output(
        name, exact != null ? exact.array() : requireNonNullElse(text, "").getBytes(UTF_8));
  }

  public Statement input(String name, byte[] content) {
    return input(name, sha256(content));
  }

  public Statement input(String name, String sha256) {
    return add(inputs, name, sha256.replaceFirst("^sha256:", ""));
  }

  /** By its JSON, with sorted keys and no spaces. */
  public Statement inputAsJson(String name, Object value) {
    return input(name, digestOf(SORTED.valueToTree(value)));
  }

  /** Repeats those of the tree's fields in the clear. */
  public Statement saying(JsonNode facts, String... fields) {
    List.of(fields).forEach(field -> predicate.set(field, facts.get(field)));
    return this;
  }

  private Statement add(ArrayNode list, String name, String sha256) {
    list.addObject().put("name", name).putObject("digest").put("sha256", sha256);
    return this;
  }

  JsonNode tree() {
    return tree;
  }

  public static String sha256(byte[] content) {
    return HexFormat.of().formatHex(Digests.sha256().digest(content));
  }

  private static String digestOf(JsonNode result, List<String> fields) {
    ObjectNode covered = SORTED.createObjectNode();
    fields.stream().filter(result::has).forEach(field -> covered.set(field, result.get(field)));
    return digestOf(covered);
  }

  private static String digestOf(JsonNode value) {
    MessageDigest digest = Digests.sha256();
    try {
      SORTED.writeValue(new DigestOutputStream(OutputStream.nullOutputStream(), digest), value);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Digests.hex(digest);
  }

  /** A later release may add null fields to a stored result, and an event has a type. */
  static void requireAbout(JsonNode statement, JsonNode result) throws SignatureException {
    List<String> fields =
        statement.at("/predicate/result_fields").valueStream().map(JsonNode::asText).toList();
    boolean hasMore =
        result
            .propertyStream()
            .filter(field -> !fields.contains(field.getKey()) && !field.getKey().equals(FIELD))
            .filter(field -> !field.equals(Map.entry("type", TextNode.valueOf("result"))))
            .anyMatch(field -> !field.getValue().isNull());
    if (hasMore
        || !digestOf(result, fields).equals(statement.at("/subject/0/digest/sha256").asText())) {
      throw new SignatureException("the result is not the one that its receipt is for");
    }
  }
}
