package dev.portfire.api;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import io.vertx.core.http.HttpMethod;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;
import java.util.Map;

/** Serves {@link Routes} over REST. */
@Singleton
final class RestRoutes {
  private final Core core;

  RestRoutes(Core core) {
    this.core = core;
  }

  void install(@Observes Router router) {
    for (Route<?, ?> route : Routes.ALL) {
      router
          .route(HttpMethod.valueOf(route.method()), route.pathWith(":$1"))
          .handler(context -> serve(route, context));
    }
  }

  /** Where one path has both a plain reply and events, Accept chooses. */
  private void serve(Route<?, ?> route, RoutingContext context) {
    if (route.kind() == Route.Kind.UNARY
        && Format.of(context) != Format.RESULT
        && Routes.ALL.stream()
            .anyMatch(
                other ->
                    other.kind() == Route.Kind.EVENTS
                        && other.isAt(route.method(), route.path()))) {
      context.next();
      return;
    }
    Map<String, String> named = Map.copyOf(context.pathParams());
    boolean upload = route.kind() == Route.Kind.UPLOAD;
    Exchange.Work work =
        (exchange, body) -> {
          ObjectNode fields = fieldsOf(route, context, upload ? new byte[0] : body.readAllBytes());
          for (String name : route.parameters()) {
            put(fields, name, typed(typeOf(route, name), requireNonNull(named.get(name))));
          }
          var wires = new RestWires(exchange, body);
          wires.serve(
              route, new Route.Call(core, exchange.caller(), exchange.memory(), wires), fields);
        };
    var _ =
        upload
            ? Exchange.serveUpload(context, route.name(), core.budget(), work)
            : Exchange.serve(context, route.name(), core.budget(), Route.MAX_BODY, work);
  }

  private static Class<?> typeOf(Route<?, ?> route, String name) {
    return Arrays.stream(route.request().getRecordComponents())
        .filter(field -> Route.wireName(field).equals(name))
        .<Class<?>>map(RecordComponent::getType)
        .findFirst()
        .orElse(String.class);
  }

  /** A field may come in the query or in the body. It is never ignored for being in the other. */
  private static ObjectNode fieldsOf(Route<?, ?> route, RoutingContext context, byte[] body)
      throws IOException {
    ObjectNode fields =
        body.length == 0
            ? JsonNodeFactory.instance.objectNode()
            : Json.read(new ByteArrayInputStream(body), ObjectNode.class);
    for (Map.Entry<String, String> pair : context.queryParams()) {
      // A map's pair is metadata[name]=value, or metadata.name=value.
      String[] name = pair.getKey().replaceFirst("(?s)^(\\w+)\\[(.*)]$", "$1.$2").split("\\.", 2);
      Class<?> type = typeOf(route, name[0]);
      if (type == Map.class
          && name.length == 2
          && !fields.path(name[0]).isValueNode()
          && !fields.path(name[0]).isArray()) {
        put(fields.withObjectProperty(name[0]), name[1], TextNode.valueOf(pair.getValue()));
      } else {
        put(fields, pair.getKey(), typed(type, pair.getValue()));
      }
    }
    return fields;
  }

  /** What does not look like its type stays text, and is then refused as in a body. */
  private static JsonNode typed(Class<?> type, String text) {
    if (type == Long.class && text.matches("-?[0-9]{1,18}")) {
      return JsonNodeFactory.instance.numberNode(Long.parseLong(text));
    }
    return type == Boolean.class && text.matches("(?i)true|false")
        ? JsonNodeFactory.instance.booleanNode(Boolean.parseBoolean(text))
        : TextNode.valueOf(text);
  }

  private static void put(ObjectNode fields, String name, JsonNode value) {
    JsonNode other = fields.replace(name, value);
    if (other != null && !other.toString().equals(value.toString())) {
      throw Refusal.invalid(Text.printable(name, 100), "is given twice, with different values");
    }
  }
}
