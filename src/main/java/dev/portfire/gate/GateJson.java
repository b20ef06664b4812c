package dev.portfire.gate;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** JSON for what the gate stores, and for what guests and back ends send it. */
final class GateJson {
  private static final int MAX_DEPTH = 32;
  private static final int MAX_TOKENS = 50_000;
  private static final int MAX_EXPONENT = 400;

  private static final JsonMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxNestingDepth(MAX_DEPTH + 4)
                          .maxTokenCount(MAX_TOKENS)
                          .maxNumberLength(MAX_EXPONENT)
                          .build())
                  .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                  .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                  .build())
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .enable(
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS,
              DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .disable(
              com.fasterxml.jackson.databind.cfg.JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
          .defaultPropertyInclusion(JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, null))
          .addModule(new SimpleModule().addSerializer(Instant.class, ToStringSerializer.instance))
          .build();

  private GateJson() {}

  static JsonNode tree(Object value) {
    return MAPPER.valueToTree(value);
  }

  static byte[] bytes(Object value) {
    try {
      return MAPPER.writeValueAsBytes(value);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Without holding it all a second time. */
  static long size(Object value) {
    try (var out = new com.google.common.io.CountingOutputStream(OutputStream.nullOutputStream())) {
      MAPPER.writeValue(out, value);
      return out.getCount();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static <T> T stored(String json, Class<T> type) {
    try {
      return MAPPER.readValue(json, type);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The complaint never quotes the text, which may be what a guest must not see. */
  static JsonNode parse(byte[] json) {
    try {
      JsonNode tree = MAPPER.readTree(json);
      if (tree.isMissingNode()) {
        throw new Malformed("it is empty");
      }
      if (nodes(tree)
          .anyMatch(
              node ->
                  node.isBigDecimal()
                      && Math.abs((long) node.decimalValue().scale()) > MAX_EXPONENT)) {
        throw new Malformed("it has a number that is out of range");
      }
      return tree;
    } catch (com.fasterxml.jackson.core.exc.StreamConstraintsException e) {
      throw new Malformed(
          "it is nested over "
              + MAX_DEPTH
              + " deep, or has over "
              + MAX_TOKENS
              + " tokens, or an overlong number");
    } catch (IOException | NumberFormatException e) {
      throw new Malformed("it is not JSON, or has a key twice");
    }
  }

  static Stream<JsonNode> nodes(JsonNode tree) {
    return Stream.concat(Stream.of(tree), tree.valueStream().flatMap(GateJson::nodes));
  }

  /** For patterns: the whole as JSON, and each string in it without its escapes. */
  static List<String> texts(JsonNode tree) {
    return Stream.concat(
            Stream.of(tree.toString()),
            nodes(tree).filter(JsonNode::isTextual).map(JsonNode::textValue))
        .toList();
  }

  static String digest(Object value) {
    MessageDigest digest = Digests.sha256();
    try {
      MAPPER.writeValue(new DigestOutputStream(OutputStream.nullOutputStream(), digest), value);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Digests.hex(digest);
  }

  /** After parsing, so that no escape hides a value. */
  static JsonNode masked(JsonNode tree, Mask mask) {
    if (mask.isEmpty()) {
      return tree;
    }
    if (tree.isObject()) {
      ObjectNode copy = MAPPER.createObjectNode();
      tree.forEachEntry((name, value) -> copy.set(mask.apply(name), masked(value, mask)));
      return copy;
    }
    if (tree.isArray()) {
      return MAPPER
          .createArrayNode()
          .addAll(tree.valueStream().map(value -> masked(value, mask)).toList());
    }
    if (tree instanceof BinaryNode binary) {
      return BinaryNode.valueOf(mask.apply(binary.binaryValue()));
    }
    String text = mask.apply(tree.asText());
    return text.equals(tree.asText()) ? tree : TextNode.valueOf(text);
  }

  /** For a human: each field of base64 that holds text is replaced by one with that text. */
  static JsonNode readable(JsonNode tree) {
    tree.forEach(GateJson::readable);
    if (tree instanceof ObjectNode fields) {
      for (Map.Entry<String, JsonNode> field : List.copyOf(fields.properties())) {
        if (field.getValue() instanceof BinaryNode binary) {
          Text.decode(binary.binaryValue(), binary.binaryValue().length)
              .ifPresent(
                  text ->
                      fields
                          .<ObjectNode>without(field.getKey())
                          .put(field.getKey().replace("_base64", ""), text));
        }
      }
    }
    return tree;
  }
}
