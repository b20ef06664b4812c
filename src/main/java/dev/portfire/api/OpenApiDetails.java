package dev.portfire.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.portfire.model.Word;
import dev.portfire.run.RunRequest;
import io.quarkus.smallrye.openapi.OpenApiFilter;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import org.eclipse.microprofile.openapi.OASFactory;
import org.eclipse.microprofile.openapi.OASFilter;
import org.eclipse.microprofile.openapi.models.Components;
import org.eclipse.microprofile.openapi.models.OpenAPI;
import org.eclipse.microprofile.openapi.models.media.Schema;
import org.eclipse.microprofile.openapi.models.security.SecurityScheme;
import org.jspecify.annotations.Nullable;

/** What the OpenAPI document can't learn from the records: keys, events, nulls, enums' words. */
@OpenApiFilter(stages = OpenApiFilter.RunStage.BUILD)
public final class OpenApiDetails implements OASFilter {

  @Override
  public void filterOpenAPI(OpenAPI api) {
    describe(Problem.class, true, api.getComponents());
    for (Route<?, ?> route : Routes.ALL) {
      describe(route.request(), false, api.getComponents());
      describe(route.reply(), true, api.getComponents());
      OpenApiRoutes.add(route, api);
    }
    api.getComponents()
        .addSchema("Bytes", string().contentEncoding("base64"))
        .addSchema(
            "RunEvent",
            OASFactory.createSchema()
                .addOneOf(
                    event("stdout", "stderr")
                        .addProperty("data_base64", reference("Bytes"))
                        .addRequired("data_base64"))
                .addOneOf(
                    event("trace").addProperty("trace", reference("Trace")).addRequired("trace"))
                .addOneOf(reference("ResultEvent"))
                .addOneOf(reference("ErrorEvent")))
        .addSchema("ResultEvent", eventWith("result", "RunResult"))
        .addSchema("ErrorEvent", eventWith("error", "Problem"))
        .addSecurityScheme(
            "bearer",
            OASFactory.createSecurityScheme().type(SecurityScheme.Type.HTTP).scheme("bearer"))
        .addSecurityScheme(
            "key",
            OASFactory.createSecurityScheme()
                .type(SecurityScheme.Type.APIKEY)
                .in(SecurityScheme.In.HEADER)
                .name("X-API-Key"));
    api.addSecurityRequirement(OASFactory.createSecurityRequirement().addScheme("bearer"))
        .addSecurityRequirement(OASFactory.createSecurityRequirement().addScheme("key"));
  }

  private static void describe(Type type, boolean reply, Components all) {
    if (type instanceof ParameterizedType container) {
      Arrays.stream(container.getActualTypeArguments()).forEach(part -> describe(part, reply, all));
    } else if (type instanceof Class<?> words && words.isEnum()) {
      // Not as an enum: clients must tolerate values that are added later.
      all.addSchema(
          words.getSimpleName(),
          string()
              .description(
                  Arrays.stream(words.getEnumConstants())
                      .map(word -> ((Word) word).word())
                      .collect(joining(", ", "So far: ", "."))));
    } else if (type instanceof Class<?> record && record.isRecord()) {
      Schema schema = all.getSchemas().get(record.getSimpleName());
      boolean onlyReply =
          reply
              && record != RunRequest.class
              && Routes.ALL.stream().noneMatch(route -> route.request() == record);
      for (RecordComponent field : record.getRecordComponents()) {
        describeField(field, onlyReply, requireNonNull(schema, record.getName()));
        describe(field.getGenericType(), onlyReply, all);
      }
    }
  }

  /** A request may leave out whatever may be null. A reply leaves out only what it says it does. */
  private static void describeField(RecordComponent field, boolean reply, Schema record) {
    String name = Route.wireName(field);
    Schema schema = requireNonNull(record.getProperties().get(name), name);
    if (field.getAccessor().isAnnotationPresent(JsonInclude.class)
        || field.getDeclaringRecord().isAnnotationPresent(JsonInclude.class)) {
      return;
    }
    if (reply && !requireNonNullElse(record.getRequired(), List.of()).contains(name)) {
      record.addRequired(name);
    }
    if (!field.getAnnotatedType().isAnnotationPresent(Nullable.class)
        || schema.getAnyOf() != null) {
      return;
    }
    if (schema.getRef() != null) {
      record.addProperty(
          name,
          OASFactory.createSchema()
              .description(schema.getDescription())
              .addAnyOf(OASFactory.createSchema().ref(schema.getRef()))
              .addAnyOf(OASFactory.createSchema().addType(Schema.SchemaType.NULL)));
    } else if (!schema.getType().contains(Schema.SchemaType.NULL)) {
      schema.addType(Schema.SchemaType.NULL);
    }
  }

  private static Schema string() {
    return OASFactory.createSchema().addType(Schema.SchemaType.STRING);
  }

  private static Schema reference(String name) {
    return OASFactory.createSchema().ref(name);
  }

  /** Generators of clients stumble over an allOf that has properties beside it. */
  private static Schema eventWith(String type, String fields) {
    return OASFactory.createSchema().addAllOf(reference(fields)).addAllOf(event(type));
  }

  private static Schema event(Object... types) {
    return OASFactory.createSchema()
        .addType(Schema.SchemaType.OBJECT)
        .addProperty("type", string().enumeration(List.of(types)))
        .addRequired("type");
  }
}
