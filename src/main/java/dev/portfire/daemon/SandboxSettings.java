package dev.portfire.daemon;

import dev.portfire.sandbox.SandboxOptions;
import dev.portfire.vmm.Drives;
import java.time.Duration;

/** The settings for sandboxes. */
record SandboxSettings(SandboxOptions options, int poolSize) {
  private static final int DEFAULT_POOL = 2;

  static SandboxSettings of(Settings settings) {
    long forRuns = settings.number(Setting.POOL_SIZE, DEFAULT_POOL, 0, 10_000);
    return new SandboxSettings(
        new SandboxOptions(
            settings.limits(),
            settings.number(Setting.SANDBOXES_DISK_MIB, 65_536, 64, Drives.LARGEST >> 20),
            settings.number(Setting.SANDBOXES_DISK_MIB_PER_SECOND, 200, 1, 100_000),
            settings.number(Setting.SANDBOXES_DISK_OPS_PER_SECOND, 5000, 10, 10_000_000),
            Duration.ofMillis(
                settings.number(
                    Setting.SANDBOXES_TTL_MS, 86_400_000, 1000, Duration.ofDays(3650).toMillis())),
            Duration.ofDays(settings.number(Setting.SANDBOXES_KEEP_PAUSED_DAYS, 30, 1, 36_500))),
        (int)
            settings.number(
                Setting.SANDBOXES_POOL_SIZE, Math.min(DEFAULT_POOL, forRuns), 0, 10_000));
  }
}
