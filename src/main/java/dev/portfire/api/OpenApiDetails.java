package dev.portfire.api;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Word;
import dev.portfire.pool.Start;
import dev.portfire.run.RunResult;
import dev.portfire.sandbox.Harvest;
import io.quarkus.smallrye.openapi.OpenApiFilter;
import java.util.Arrays;
import java.util.List;
import org.eclipse.microprofile.openapi.OASFactory;
import org.eclipse.microprofile.openapi.OASFilter;
import org.eclipse.microprofile.openapi.models.OpenAPI;
import org.eclipse.microprofile.openapi.models.media.Schema;
import org.eclipse.microprofile.openapi.models.security.SecurityScheme;

/** What the OpenAPI document can't learn from the records: keys, events, bytes and enums' words. */
@OpenApiFilter(stages = OpenApiFilter.RunStage.BUILD)
public final class OpenApiDetails implements OASFilter {
  private static final List<Class<? extends Word>> WORDS =
      List.of(
          ErrorCode.class,
          Isolation.class,
          Limit.class,
          Start.class,
          RunResult.Status.class,
          Harvest.Reason.class);

  @Override
  public void filterOpenAPI(OpenAPI api) {
    // Not as enums: clients must tolerate values that are added later.
    for (Class<? extends Word> type : WORDS) {
      api.getComponents()
          .addSchema(
              type.getSimpleName(),
              string()
                  .description(
                      Arrays.stream(type.getEnumConstants())
                          .map(Word::word)
                          .collect(joining(", ", "So far: ", "."))));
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
                .addOneOf(event("result").addAllOf(reference("RunResult")))
                .addOneOf(event("error").addAllOf(reference("Problem"))))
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

  private static Schema string() {
    return OASFactory.createSchema().addType(Schema.SchemaType.STRING);
  }

  private static Schema reference(String name) {
    return OASFactory.createSchema().ref(name);
  }

  private static Schema event(Object... types) {
    return OASFactory.createSchema()
        .addType(Schema.SchemaType.OBJECT)
        .addProperty("type", string().enumeration(List.of(types)))
        .addRequired("type");
  }
}
