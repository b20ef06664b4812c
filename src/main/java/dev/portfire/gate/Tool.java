package dev.portfire.gate;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Refusal;
import java.time.Duration;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Something that programs may have the host do for them. */
@Schema(additionalProperties = Schema.False.class)
public record Tool(
    @Schema(description = "The caller's own by default.") @Nullable String tenant,
    @Nullable String name,
    @Nullable String description,
    @Schema(description = "A JSON Schema, or its text.", implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode inputSchema,
    @Schema(description = "A JSON Schema, or its text.", implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode outputSchema,
    @Schema(description = "Gets the arguments by POST, and replies with the result.")
        @Nullable String url,
    @Schema(description = "A secret to send there.") @Nullable String secret,
    @Schema(description = "Over all the tenant's runs. 600 by default.")
        @Nullable Long callsPerMinute,
    @Schema(description = "For each of its URLs. 30000 by default.") @Nullable Long timeoutMs,
    @Schema(description = "Whether each call needs an approval.") @Nullable Boolean approval,
    @Nullable ToolCheck before,
    @Nullable ToolCheck after) {

  /** What the arguments, or the result, must pass. */
  @Schema(additionalProperties = Schema.False.class)
  public record ToolCheck(
      @Schema(description = "RE2 patterns that must not be found.") @Nullable List<String> block,
      @Schema(description = "Gets the call by POST, and must reply with allow: true.")
          @Nullable String url) {}

  /** Tools, by name. */
  @Schema
  public record ToolList(List<Tool> tools) {}

  long rate() {
    return Refusal.within("calls_per_minute", callsPerMinute, 600, 1, 1_000_000);
  }

  Duration timeout() {
    return Duration.ofMillis(Refusal.within("timeout_ms", timeoutMs, 30_000, 1, 600_000));
  }
}
