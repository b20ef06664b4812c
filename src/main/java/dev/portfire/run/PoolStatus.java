package dev.portfire.run;

import dev.portfire.model.Isolation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** How busy the daemon is. */
@Schema
public record PoolStatus(Isolation isolation, int size, int warm, int running, int queued) {}
