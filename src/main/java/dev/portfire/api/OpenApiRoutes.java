package dev.portfire.api;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.RecordComponent;
import java.util.Map;
import org.eclipse.microprofile.openapi.OASFactory;
import org.eclipse.microprofile.openapi.models.OpenAPI;
import org.eclipse.microprofile.openapi.models.Operation;
import org.eclipse.microprofile.openapi.models.PathItem;
import org.eclipse.microprofile.openapi.models.media.Content;
import org.eclipse.microprofile.openapi.models.media.Schema;
import org.eclipse.microprofile.openapi.models.parameters.Parameter;

/** Describes a {@link Route} in the OpenAPI document, which already has its records' schemas. */
final class OpenApiRoutes {
  private OpenApiRoutes() {}

  static void add(Route<?, ?> route, OpenAPI api) {
    Operation plain =
        api.getPaths().hasPathItem(route.path())
            ? api.getPaths()
                .getPathItem(route.path())
                .getOperations()
                .get(PathItem.HttpMethod.valueOf(route.method()))
            : null;
    if (plain != null && route.kind() == Route.Kind.EVENTS) {
      replyOf(route)
          .getMediaTypes()
          .forEach(plain.getResponses().getAPIResponse("200").getContent()::addMediaType);
      return;
    }
    Operation operation =
        OASFactory.createOperation()
            .operationId(route.name())
            .summary(route.summary())
            .responses(
                OASFactory.createAPIResponses()
                    .addAPIResponse(
                        Integer.toString(route.status()),
                        OASFactory.createAPIResponse().description("Done.").content(replyOf(route)))
                    .addAPIResponse(
                        "default",
                        OASFactory.createAPIResponse()
                            .description("The call failed.")
                            .content(content(Problem.MEDIA_TYPE, Problem.class))));
    for (RecordComponent field : route.request().getRecordComponents()) {
      String name = Route.wireName(field);
      Schema schema =
          requireNonNull(api.getComponents().getSchemas().get(route.request().getSimpleName()))
              .getProperties()
              .get(name);
      if (route.parameters().contains(name)) {
        operation.addParameter(
            OASFactory.createParameter()
                .name(name)
                .in(Parameter.In.PATH)
                .required(true)
                .schema(OASFactory.createSchema().addType(Schema.SchemaType.STRING)));
      } else if (!route.hasBody()) {
        Parameter query =
            OASFactory.createParameter().name(name).in(Parameter.In.QUERY).schema(schema);
        operation.addParameter(
            field.getType() == Map.class
                ? query.style(Parameter.Style.DEEPOBJECT).explode(true)
                : query);
      }
    }
    if (route.hasBody()) {
      operation.requestBody(
          OASFactory.createRequestBody()
              .required(false)
              .content(content("application/json", route.request())));
    }
    if (route.kind() == Route.Kind.UPLOAD) {
      operation.requestBody(OASFactory.createRequestBody().required(false).content(binary()));
    }
    if (!api.getPaths().hasPathItem(route.path())) {
      api.getPaths().addPathItem(route.path(), OASFactory.createPathItem());
    }
    api.getPaths()
        .getPathItem(route.path())
        .setOperation(PathItem.HttpMethod.valueOf(route.method()), operation);
  }

  private static Content content(String mediaType, Class<?> record) {
    return OASFactory.createContent()
        .addMediaType(
            mediaType,
            OASFactory.createMediaType()
                .schema(OASFactory.createSchema().ref(record.getSimpleName())));
  }

  private static Content replyOf(Route<?, ?> route) {
    return switch (route.kind()) {
      case UNARY, UPLOAD -> content("application/json", route.reply());
      case DOWNLOAD -> binary();
      case EVENTS -> {
        var event =
            OASFactory.createMediaType()
                .schema(
                    OASFactory.createSchema()
                        .addAnyOf(OASFactory.createSchema().ref(route.reply().getSimpleName()))
                        .addAnyOf(OASFactory.createSchema().ref("Problem")));
        yield OASFactory.createContent()
            .addMediaType(Format.NDJSON.mediaType(), event)
            .addMediaType(Format.SSE.mediaType(), event);
      }
    };
  }

  private static Content binary() {
    return OASFactory.createContent()
        .addMediaType(
            RestWires.BYTES,
            OASFactory.createMediaType()
                .schema(
                    OASFactory.createSchema().addType(Schema.SchemaType.STRING).format("binary")));
  }
}
