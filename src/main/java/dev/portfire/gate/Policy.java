package dev.portfire.gate;

import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a run may do, under a name. A request that names it can only narrow it. */
@Schema(additionalProperties = Schema.False.class)
public record Policy(
    @Schema(description = "The caller's own by default.") @Nullable String tenant,
    @Nullable String name,
    @Nullable Network network,
    @Nullable List<String> secrets,
    @Nullable List<String> tools,
    @Schema(description = "Whether each run needs an approval before it starts.")
        @Nullable Boolean approval) {

  /** Policies, by name. */
  @Schema
  public record PolicyList(List<Policy> policies) {}
}
