package dev.portfire.gate;

import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Names a policy, a secret or a tool. */
@Schema(additionalProperties = Schema.False.class)
public record Named(
    @Schema(description = "The caller's own by default.") @Nullable String tenant,
    @Nullable String name) {}
