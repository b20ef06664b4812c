package dev.portfire.gate;

import dev.portfire.watch.Watch;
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
        @Nullable Boolean approval,
    @Schema(description = "What its runs and sandboxes must have.") @Nullable Watch watch) {

  /** One that demands no watch. */
  public Policy(
      @Nullable String tenant,
      @Nullable String name,
      @Nullable Network network,
      @Nullable List<String> secrets,
      @Nullable List<String> tools,
      @Nullable Boolean approval) {
    this(tenant, name, network, secrets, tools, approval, null);
  }

  /** Policies, by name. */
  @Schema
  public record PolicyList(List<Policy> policies) {}
}
