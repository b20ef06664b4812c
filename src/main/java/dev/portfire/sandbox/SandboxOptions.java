package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Levels;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.pool.Fitting;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.tenant.Tenant;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The operator's settings for sandboxes. The disk's rates are both defaults and ceilings. */
public record SandboxOptions(
    LimitPolicy runs,
    long largestDiskMib,
    long diskMibPerSecond,
    long diskOpsPerSecond,
    Duration longestTtl,
    Duration keepPaused) {
  static final long SMALLEST_DISK_MIB = 64;

  /** A tenant's ceilings, with these defaults where they fit under them. */
  private LimitPolicy policy(Limits defaults, Tenant.Quota quota) {
    return new LimitPolicy(defaults, runs.ceilings()).within(quota);
  }

  public SandboxInfo.SandboxLimits builtIn() {
    return new SandboxInfo.SandboxLimits(
        1024,
        100,
        512,
        4096,
        diskMibPerSecond,
        diskOpsPerSecond,
        runs.defaults().timeoutMs(),
        runs.defaults().outputBytes());
  }

  /** What the pool's guests are made for. */
  public Fitting usual() {
    return usual(Levels.only(Isolation.MICROVM).offered().getFirst());
  }

  public Fitting usual(Level level) {
    return resolve(
            SandboxRequest.RequestedSandboxLimits.NONE,
            null,
            new Tenant.Quota(1, Long.MAX_VALUE, 1, 0, Map.of()),
            level)
        .fitting();
  }

  /**
   * @param inherited stands in for the defaults
   */
  SandboxInfo.SandboxLimits resolve(
      SandboxRequest.RequestedSandboxLimits asked,
      SandboxInfo.@Nullable SandboxLimits inherited,
      Tenant.Quota quota,
      Level level) {
    SandboxInfo.SandboxLimits defaults = requireNonNullElse(inherited, builtIn());
    Limits shared =
        policy(defaults.asLimits(), quota)
            .resolve(
                limit ->
                    switch (limit) {
                      case MEMORY_MIB -> asked.memoryMib();
                      case CPU_PERCENT -> asked.cpuPercent();
                      case PROCESSES -> asked.processes();
                      case TIMEOUT_MS -> asked.timeoutMs();
                      case OUTPUT_BYTES -> asked.outputBytes();
                      case CPU_MS, TMP_MIB -> null;
                    });
    long inMemoryMib = shared.memoryMib() / 2;
    level.requireIf(
        asked.diskMib() != null && asked.diskMib() > inMemoryMib,
        Capability.DISK,
        "limits.disk_mib");
    level.requireIf(
        asked.diskMibPerSecond() != null, Capability.DISK, "limits.disk_mib_per_second");
    level.requireIf(
        asked.diskOpsPerSecond() != null, Capability.DISK, "limits.disk_ops_per_second");
    // A file system that has been stored can grow, but not shrink.
    long leastDisk =
        inherited != null
            ? inherited.diskMib()
            : level.has(Capability.DISK) ? SMALLEST_DISK_MIB : 1;
    return new SandboxInfo.SandboxLimits(
        shared.memoryMib(),
        shared.cpuPercent(),
        shared.processes(),
        within(
            "limits.disk_mib",
            asked.diskMib(),
            level.has(Capability.DISK)
                ? defaults.diskMib()
                : Math.min(defaults.diskMib(), inMemoryMib),
            leastDisk,
            Math.max(leastDisk, largestDiskMib)),
        within(
            "limits.disk_mib_per_second",
            asked.diskMibPerSecond(),
            defaults.diskMibPerSecond(),
            1,
            diskMibPerSecond),
        within(
            "limits.disk_ops_per_second",
            asked.diskOpsPerSecond(),
            defaults.diskOpsPerSecond(),
            10,
            diskOpsPerSecond),
        shared.timeoutMs(),
        shared.outputBytes());
  }

  Limits ceilings(Tenant.Quota quota) {
    return runs.within(quota).ceilings();
  }

  /** A default gives way to its ceiling. What was asked for is refused. */
  static long within(String field, @Nullable Long asked, long otherwise, long least, long ceiling) {
    if (asked != null && asked > ceiling) {
      throw Refusal.of(
          ErrorCode.LIMIT_OVER_CEILING, field, asked + " is over the ceiling of " + ceiling);
    }
    return Refusal.within(field, asked, Math.min(otherwise, ceiling), least, ceiling);
  }
}
