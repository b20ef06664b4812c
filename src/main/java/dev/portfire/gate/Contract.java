package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.networknt.schema.ExecutionConfig;
import com.networknt.schema.ExecutionContext;
import com.networknt.schema.OutputFormat;
import com.networknt.schema.SchemaException;
import com.networknt.schema.SchemaLocation;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SchemaRegistryConfig;
import com.networknt.schema.SpecificationVersion;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A JSON Schema from a tenant. It can fetch nothing, and the time and memory of a check are
 * bounded.
 */
final class Contract {
  private static final int MAX_NODES = 5000;
  private static final int MAX_DEPTH = 64;
  private static final String LATEST = "https://json-schema.org/draft/2020-12/schema";
  private static final Set<String> DIALECTS =
      Set.of(
          LATEST,
          "https://json-schema.org/draft/2019-09/schema",
          "http://json-schema.org/draft-07/schema");

  /** The library keeps each failure of each alternative, even when told to stop at the first. */
  private static final int MAX_FAILURES = 100_000;

  /** Items with one hash code make that check quadratic, and it can't be stopped. */
  private static final int MAX_UNIQUE = 1000;

  private final JsonNode tree;
  private final com.networknt.schema.Schema schema;
  private int nodes;

  /**
   * @throws Malformed unless {@link #check} has passed it
   */
  Contract(JsonNode tree) {
    this.tree = tree;
    measure(tree, 0);
    try {
      schema = registry().getSchema(tree);
      schema.initializeValidators();
    } catch (SchemaException e) {
      throw new Malformed(
          Text.printable(Text.cause(com.google.common.base.Throwables.getRootCause(e)), 200));
    }
  }

  /** Takes a schema or its text, and returns the schema. */
  static JsonNode check(String field, @Nullable JsonNode given) {
    if (given == null || given.isNull()) {
      throw Refusal.invalid(field, "is required. {} takes anything");
    }
    try {
      JsonNode tree =
          GateJson.parse(
              given.isTextual() ? given.textValue().getBytes(UTF_8) : GateJson.bytes(given));
      String dialect = tree.path("$schema").asText(LATEST).replaceFirst("#$", "");
      if (GateJson.nodes(tree).count() > MAX_NODES) {
        throw new Malformed("it has over " + MAX_NODES + " values");
      }
      if (!tree.isObject() || !DIALECTS.contains(dialect)) {
        throw new Malformed("it must be an object, of draft 7, 2019-09 or 2020-12");
      }
      Optional<String> complaint =
          complaint(registry().getSchema(SchemaLocation.of(dialect)), tree, new Turns());
      if (complaint.isPresent()) {
        throw new Malformed(complaint.get());
      }
      return new Contract(tree).tree;
    } catch (Malformed e) {
      throw Refusal.invalid(field, "is not a usable JSON Schema: " + e.getMessage());
    }
  }

  /** One for each schema, since a registry remembers what it has seen. */
  private static SchemaRegistry registry() {
    Function<String, com.google.re2j.Pattern> compiler = Patterns.compiler();
    SchemaRegistryConfig config =
        SchemaRegistryConfig.builder()
            .locale(Locale.ENGLISH)
            .failFast(true)
            .formatAssertionsEnabled(false)
            .regularExpressionFactory(
                text -> {
                  com.google.re2j.Pattern pattern = compiler.apply(text);
                  return value -> Patterns.find(pattern, value);
                })
            .build();
    return SchemaRegistry.withDefaultDialect(
        SpecificationVersion.DRAFT_2020_12, builder -> builder.schemaRegistryConfig(config));
  }

  /** With every reference written out, so a circle is too deep. */
  private void measure(JsonNode node, int depth) {
    if (++nodes > MAX_NODES || depth > MAX_DEPTH) {
      throw new Malformed(
          "with its references written out, it has over "
              + MAX_NODES
              + " values or "
              + MAX_DEPTH
              + " levels. It must not refer to itself");
    }
    for (String keyword : List.of("$dynamicRef", "$recursiveRef", "$id", "$schema")) {
      if (node.path(keyword).isTextual() && (depth > 0 || keyword.endsWith("Ref"))) {
        throw new Malformed(keyword + " is not supported there");
      }
    }
    if (node.path("$ref").isTextual()) {
      String reference = node.path("$ref").textValue();
      if (!reference.matches("#(/[^%]*)?") || tree.at(reference.substring(1)).isMissingNode()) {
        throw new Malformed(
            Text.quote(reference) + " is not a place in this schema, like #/$defs/name");
      }
      measure(tree.at(reference.substring(1)), depth + 1);
    }
    node.forEach(child -> measure(child, depth + 1));
  }

  /** Empty if the value is valid. */
  Optional<String> complaint(JsonNode value, Turns turns) {
    if (tree.findValue("uniqueItems") != null
        && GateJson.nodes(value).anyMatch(node -> node.isArray() && node.size() > MAX_UNIQUE)) {
      return Optional.of(
          "under a schema with uniqueItems, an array may have " + MAX_UNIQUE + " items");
    }
    return complaint(schema, value, turns);
  }

  private static Optional<String> complaint(
      com.networknt.schema.Schema schema, JsonNode value, Turns turns) {
    try {
      return turns
          .take(
              () ->
                  schema.validate(
                      new Bounded(schema.createExecutionContext().getExecutionConfig()),
                      value,
                      OutputFormat.DEFAULT))
          .stream()
          .findFirst()
          .map(
              error ->
                  Text.printable(
                      (error.getInstanceLocation().getNameCount() == 0
                              ? ""
                              : error.getInstanceLocation() + ": ")
                          + error.getMessage(),
                      200));
    } catch (Turns.GaveUp | ArithmeticException | SchemaException e) {
      return Optional.of("it " + Text.printable(Text.cause(e), 200));
    }
  }

  /** The library tells it of each keyword that it comes to, and of each failure. */
  private static final class Bounded extends ExecutionContext {
    private int failures;

    Bounded(ExecutionConfig config) {
      super(config);
    }

    @Override
    public void evaluationPathAddLast(String keyword) {
      Turns.step();
      super.evaluationPathAddLast(keyword);
    }

    @Override
    public void addError(com.networknt.schema.Error error) {
      if (++failures > MAX_FAILURES) {
        throw new Turns.GaveUp("it fails over " + MAX_FAILURES + " alternatives");
      }
      super.addError(error);
    }
  }
}
