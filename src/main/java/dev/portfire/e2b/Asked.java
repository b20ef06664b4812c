package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The fields of a body or a query. {@link #done} refuses each that nobody has taken. */
final class Asked {
  private final ObjectNode left;
  private final String prefix;
  private final boolean isQuery;
  private final List<Asked> inner = new ArrayList<>();

  private Asked(ObjectNode fields, String prefix, boolean isQuery) {
    this.left = fields;
    this.prefix = prefix;
    this.isQuery = isQuery;
  }

  static Asked parse(byte[] json) throws IOException {
    return new Asked(
        json.length == 0
            ? Call.object()
            : Json.read(new ByteArrayInputStream(json), ObjectNode.class),
        "",
        false);
  }

  static Asked ofQuery(Map<String, String> pairs) {
    ObjectNode fields = Call.object();
    pairs.forEach(fields::put);
    return new Asked(fields, "", true);
  }

  boolean has(String name) {
    return left.hasNonNull(name);
  }

  private Optional<JsonNode> take(String name, Predicate<JsonNode> fits, String wanted) {
    Optional<JsonNode> value =
        Optional.ofNullable(left.remove(name)).filter(node -> !node.isNull());
    if (value.isPresent() && !fits.test(value.get())) {
      throw Refusal.invalid(prefix + name, "must be " + wanted);
    }
    return value;
  }

  private static boolean isText(JsonNode node) {
    return node.isTextual() && Text.isWellFormed(node.textValue());
  }

  @Nullable String text(String name) {
    return take(name, Asked::isText, "a string").map(JsonNode::textValue).orElse(null);
  }

  String required(String name) {
    return Refusal.required(prefix + name, text(name));
  }

  byte[] bytes(String name) {
    try {
      return Base64.getDecoder()
          .decode(requireNonNullElse(text(name), "").replace('-', '+').replace('_', '/'));
    } catch (IllegalArgumentException e) {
      throw Refusal.invalid(prefix + name, "must be base64");
    }
  }

  /** Protobuf's JSON may have one in quotes. */
  @Nullable Long number(String name) {
    return take(name, node -> node.asText().matches("-?[0-9]{1,15}"), "a whole number")
        .map(JsonNode::asLong)
        .orElse(null);
  }

  long number(String name, long otherwise, long least, long most) {
    return Refusal.within(prefix + name, number(name), otherwise, least, most);
  }

  @Nullable Boolean flag(String name) {
    return take(
            name,
            node -> node.isBoolean() || (isQuery && node.asText().matches("(?i)true|false")),
            "true or false")
        .map(node -> Boolean.valueOf(node.asText()))
        .orElse(null);
  }

  boolean flag(String name, boolean otherwise) {
    return requireNonNullElse(flag(name), otherwise);
  }

  List<String> texts(String name) {
    return take(
            name,
            node -> node.isArray() && node.valueStream().allMatch(Asked::isText),
            "a list of strings")
        .stream()
        .flatMap(JsonNode::valueStream)
        .map(JsonNode::textValue)
        .toList();
  }

  Map<String, String> pairs(String name) {
    Map<String, String> pairs = new LinkedHashMap<>();
    take(
            name,
            node -> node.isObject() && node.valueStream().allMatch(Asked::isText),
            "an object of strings")
        .ifPresent(node -> node.forEachEntry((key, value) -> pairs.put(key, value.textValue())));
    return pairs;
  }

  /** Empty if it is missing. */
  Asked object(String name) {
    return within(name, take(name, JsonNode::isObject, "an object").orElseGet(Call::object));
  }

  List<Asked> objects(String name) {
    return take(
            name,
            node -> node.isArray() && node.valueStream().allMatch(JsonNode::isObject),
            "a list of objects")
        .stream()
        .flatMap(JsonNode::valueStream)
        .map(node -> within(name + "[]", node))
        .toList();
  }

  private Asked within(String name, JsonNode fields) {
    inner.add(new Asked((ObjectNode) fields, prefix + name + ".", false));
    return inner.getLast();
  }

  /** For one that is supported with only one of its values. */
  void only(String name, boolean value, String why) {
    if (flag(name, value) != value) {
      throw unsupported(prefix + name, "cannot be " + !value + " in Portfire: " + why);
    }
  }

  static Refusal unsupported(String field, String why) {
    return Refusal.of(ErrorCode.UNKNOWN_FIELD, Text.printable(field, 100), why);
  }

  /** A null, or an empty list or object, asks for nothing. */
  void done() {
    left.forEachEntry(
        (name, value) -> {
          if (!value.isNull() && !(value.isContainerNode() && value.isEmpty())) {
            throw unsupported(prefix + name, "is not supported by Portfire");
          }
        });
    inner.forEach(Asked::done);
  }
}
