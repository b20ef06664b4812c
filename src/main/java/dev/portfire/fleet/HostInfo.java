package dev.portfire.fleet;

import dev.portfire.model.Word;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A host of the fleet, as it last described itself. */
@Schema
public record HostInfo(
    String name,
    HostState state,
    @Schema(description = "Where its peers reach it.") String address,
    String version,
    List<String> isolation,
    @Schema(description = "Its memory for VMs.") long capacityMib,
    long freeMib,
    @Schema(description = "Those under way or waiting there.") long runs,
    long sandboxes,
    Instant joinedAt,
    @Schema(description = "When its work is lost, unless it is heard from.") Instant leaseEndsAt) {
  /** Only the first takes new work. */
  public enum HostState implements Word {
    SERVING,
    UNREADY,
    DRAINING,
    /** It has nothing left, and can be stopped. */
    DRAINED,
    /** It is restarting, cut off or dead. */
    SILENT
  }

  /** Hosts, by name. A single host lists none. */
  @Schema
  public record HostList(List<HostInfo> hosts) {}

  /** A host to drain. */
  @Schema(additionalProperties = Schema.False.class)
  public record DrainRequest(
      @Nullable String name,
      @Schema(description = "Lets it take work again.") @Nullable Boolean undo) {}
}
