package dev.portfire.build;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.pool.Fitting;
import dev.portfire.sandbox.SandboxOptions;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.tenant.Tenant;
import org.jspecify.annotations.Nullable;

/**
 * The operator's settings for templates.
 *
 * @param largestMib the most that an image takes, and that one build or upload may write
 * @param budgetMib past it, what is not in use is collected
 * @param debianMirror for the shipped recipes, or empty
 */
public record BuildOptions(
    SandboxOptions sandboxes,
    long largestMib,
    long budgetMib,
    int buildsAtOnce,
    boolean buildsOnFirstUse,
    String debianMirror) {
  private static final Limits USUAL = new Limits(3_600_000, 0, 2048, 100, 1, 4096, 0);
  private static final long DISK_MIB = 16_384;

  /** A step's VM. Its time is the whole build's. */
  Fitting fitting(BuildRequest.@Nullable BuildLimits given, Tenant.Quota quota) {
    var asked = given != null ? given : new BuildRequest.BuildLimits(null, null, null, null);
    Limits limits =
        new LimitPolicy(USUAL, sandboxes.runs().ceilings())
            .within(quota)
            .resolve(
                limit ->
                    switch (limit) {
                      case TIMEOUT_MS -> asked.timeoutMs();
                      case MEMORY_MIB -> asked.memoryMib();
                      case CPU_PERCENT -> asked.cpuPercent();
                      case CPU_MS, TMP_MIB, PROCESSES, OUTPUT_BYTES -> null;
                    });
    long most = Math.min(sandboxes.largestDiskMib(), quota.diskMib());
    if (asked.diskMib() != null && asked.diskMib() > most) {
      throw Refusal.of(
          ErrorCode.LIMIT_OVER_CEILING,
          "limits.disk_mib",
          asked.diskMib() + " is over the ceiling of " + most);
    }
    long diskMib =
        Refusal.within(
            "limits.disk_mib", asked.diskMib(), Math.clamp(most, 64, DISK_MIB), 64, most);
    return new Fitting(
        limits, diskMib << 20, sandboxes.diskMibPerSecond() << 20, sandboxes.diskOpsPerSecond());
  }
}
