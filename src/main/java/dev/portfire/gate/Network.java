package dev.portfire.gate;

import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Where a run may connect to. */
@Schema(additionalProperties = Schema.False.class)
public record Network(
    @Schema(description = "Rules: [METHODS] TARGET [terminate] [approval].")
        @Nullable List<String> allow,
    @Schema(description = "They win over those that allow.") @Nullable List<String> deny,
    @Schema(description = "RE2 patterns that no request may match.")
        @Nullable List<String> blockContent,
    @Nullable NetworkLimits limits) {

  /** Each is for one run. */
  @Schema(additionalProperties = Schema.False.class)
  public record NetworkLimits(
      @Schema(description = "HTTP requests where they are read, and otherwise connections.")
          @Nullable Long requestsPerSecond,
      @Schema(description = "At once.") @Nullable Long connections,
      @Nullable Long sentBytes,
      @Nullable Long receivedBytes) {}
}
