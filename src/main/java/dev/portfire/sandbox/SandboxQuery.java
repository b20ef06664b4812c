package dev.portfire.sandbox;

import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Which sandboxes are wanted. */
@Schema
public record SandboxQuery(
    @Nullable String tenant,
    @Schema(description = "All but the dead by default.") @Nullable String state,
    @Schema(description = "Pairs that a sandbox's metadata must have.")
        @Nullable Map<String, String> metadata,
    @Schema(description = "From 1 to 1000; 100 by default.") @Nullable Long limit,
    @Schema(description = "The next_cursor of the page before.") @Nullable String cursor) {}
