package dev.portfire.run;

import dev.portfire.model.Isolation;

/** How busy the daemon is. */
public record PoolStatus(Isolation isolation, int size, int warm, int running, int queued) {}
