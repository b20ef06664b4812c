package dev.portfire.tenant;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.model.Word;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Who owns keys, quotas and runs. */
@Schema
public record Tenant(
    String name,
    Quota quota,
    @Schema(description = "Whether it has images and snapshots of its own.") boolean dedicated,
    Instant createdAt,
    @Schema(description = "None of its code runs with less.") @Nullable Isolation minIsolation) {

  /** With no minimum. */
  public Tenant(String name, Quota quota, boolean dedicated, Instant createdAt) {
    this(name, quota, dedicated, createdAt, null);
  }

  /** What a tenant may use. */
  public record Quota(
      @Schema(description = "Runs and running sandboxes at once.") long vms,
      @Schema(description = "The sum of their memory_mib.") long memoryMib,
      long requestsPerSecond,
      @Schema(description = "Stored code, output and metadata.") long storedMib,
      @Schema(description = "Lower ceilings for a request's limits.") Map<String, Long> ceilings,
      @Schema(description = "Sandboxes' disks, paused sandboxes, snapshots and volumes.")
          long diskMib) {
    /** With a new tenant's disk. */
    public Quota(
        long vms,
        long memoryMib,
        long requestsPerSecond,
        long storedMib,
        Map<String, Long> ceilings) {
      this(vms, memoryMib, requestsPerSecond, storedMib, ceilings, 102_400);
    }

    static final Quota FOR_NEW = new Quota(16, 8192, 100, 10_240, Map.of());
    static final Quota HIGHEST =
        new Quota(100_000, 1L << 30, 1_000_000, 1L << 30, Map.of(), 1L << 30);
  }

  /** A new tenant, or a change to one. What is left out keeps its value. */
  @Schema(additionalProperties = Schema.False.class)
  public record TenantRequest(
      @Nullable String name,
      @Nullable RequestedQuota quota,
      @Nullable Boolean dedicated,
      @Schema(description = "A level of isolation, or none.") @Nullable String minIsolation) {

    /** It leaves the minimum as it is. */
    public TenantRequest(
        @Nullable String name, @Nullable RequestedQuota quota, @Nullable Boolean dedicated) {
      this(name, quota, dedicated, null);
    }
  }

  /** The parts of a quota to change. Ceilings are merged, and one of -1 is removed. */
  @Schema(additionalProperties = Schema.False.class)
  public record RequestedQuota(
      @Nullable Long vms,
      @Nullable Long memoryMib,
      @Nullable Long requestsPerSecond,
      @Nullable Long storedMib,
      @Nullable Map<String, Long> ceilings,
      @Nullable Long diskMib) {
    /** It leaves the disk as it is. */
    public RequestedQuota(
        @Nullable Long vms,
        @Nullable Long memoryMib,
        @Nullable Long requestsPerSecond,
        @Nullable Long storedMib,
        @Nullable Map<String, Long> ceilings) {
      this(vms, memoryMib, requestsPerSecond, storedMib, ceilings, null);
    }

    Quota over(Quota old) {
      Map<String, Long> merged = new TreeMap<>(old.ceilings());
      requireNonNullElse(ceilings, Map.<String, Long>of())
          .forEach(
              (name, value) -> {
                Limit limit = Word.parse(Limit.class, "quota.ceilings", name);
                merged.compute(
                    limit.word(),
                    (_, _) ->
                        value == -1
                            ? null
                            : Refusal.within(
                                "quota.ceilings." + limit.word(),
                                value,
                                0,
                                limit.floor(),
                                limit.highestCeiling()));
              });
      Quota most = Quota.HIGHEST;
      return new Quota(
          Refusal.within("quota.vms", vms, old.vms(), 1, most.vms()),
          Refusal.within(
              "quota.memory_mib",
              memoryMib,
              old.memoryMib(),
              Limit.MEMORY_MIB.floor(),
              most.memoryMib()),
          Refusal.within(
              "quota.requests_per_second",
              requestsPerSecond,
              old.requestsPerSecond(),
              1,
              most.requestsPerSecond()),
          Refusal.within("quota.stored_mib", storedMib, old.storedMib(), 0, most.storedMib()),
          merged,
          Refusal.within("quota.disk_mib", diskMib, old.diskMib(), 0, most.diskMib()));
    }
  }

  /** Tenants, by name. */
  @Schema
  public record TenantList(List<Tenant> tenants) {}

  Tenant changedBy(TenantRequest request) {
    return new Tenant(
        name,
        request.quota() == null ? quota : request.quota().over(quota),
        requireNonNullElse(request.dedicated(), dedicated),
        createdAt,
        request.minIsolation() == null ? minIsolation : minimumOf(request.minIsolation()));
  }

  static @Nullable Isolation minimumOf(@Nullable String word) {
    return word == null || word.strip().equalsIgnoreCase("none")
        ? null
        : Word.parse(Isolation.class, "min_isolation", word);
  }
}
