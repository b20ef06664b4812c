package dev.portfire.sandbox;

import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Code to run in a context, which keeps what earlier cells have made. */
@Schema(additionalProperties = Schema.False.class)
public record CellRequest(
    @Nullable String id,
    @Nullable String code,
    @Schema(
            description = "python, javascript, typescript or bash: each has a default context.",
            defaultValue = "python")
        @Nullable String language,
    @Schema(description = "A context's id, in place of language.") @Nullable String context,
    @Schema(description = "For this cell alone.") @Nullable Map<String, String> env,
    @Schema(description = "Then it is interrupted. It includes the wait for its turn.")
        @Nullable Long timeoutMs,
    @Nullable Long outputBytes) {

  /** A new context. */
  @Schema(additionalProperties = Schema.False.class)
  public record ContextRequest(
      @Nullable String id,
      @Schema(defaultValue = "python") @Nullable String language,
      @Nullable String cwd,
      @Nullable String user) {}

  /** Names a sandbox's context. */
  @Schema(additionalProperties = Schema.False.class)
  public record AtContext(@Nullable String id, @Nullable String context) {}
}
