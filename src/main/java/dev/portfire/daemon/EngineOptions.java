package dev.portfire.daemon;

import dev.portfire.build.BuildOptions;
import dev.portfire.gate.GateOptions;
import dev.portfire.model.Patience;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.vmm.Backends;
import java.time.Duration;

/** The engine's settings, all checked before anything is touched. */
record EngineOptions(
    Backends.Options backend,
    LimitPolicy limits,
    Sizing sizing,
    boolean useSnapshots,
    Duration queueWait,
    Duration runRetention,
    Duration auditRetention,
    GateOptions gate,
    SandboxSettings sandboxes,
    BuildOptions builds) {
  static EngineOptions of(Settings settings) {
    settings.checkNames();
    var patience = new Patience((int) settings.number(Setting.PATIENCE, 1, 1, 100));
    SandboxSettings sandboxes = SandboxSettings.of(settings);
    return new EngineOptions(
        new Backends.Options(
            settings.isolations(),
            () -> settings.app().resolve("portfire-helper"),
            settings.path(Setting.HELPER_SOCKET).orElse(null),
            settings.firecracker().orElse(null),
            settings.path(Setting.QEMU_PATH).orElse(null),
            settings.cache(),
            patience),
        settings.limits(),
        Sizing.of(settings, Sizing.Host.here()),
        settings.flag(Setting.SNAPSHOTS_ENABLED, true),
        Duration.ofMillis(settings.number(Setting.QUEUE_WAIT_MS, 120_000, 1, 3_600_000)),
        Duration.ofDays(settings.number(Setting.RUNS_RETENTION_DAYS, 30, 1, 36_500)),
        settings.auditRetention(),
        new GateSettings(settings).options(patience),
        sandboxes,
        new BuildOptions(
            sandboxes.options(),
            settings.number(Setting.TEMPLATES_LARGEST_MIB, 32_768, 1, 1 << 20),
            settings.number(Setting.TEMPLATES_BUDGET_MIB, 51_200, 0, 1 << 30),
            (int) settings.number(Setting.TEMPLATES_BUILDS, 3, 1, 1000),
            settings.flag(Setting.TEMPLATES_BUILD_ON_FIRST_USE, true),
            settings.text(Setting.DEBIAN_MIRROR).orElse("")));
  }

  Patience patience() {
    return backend.patience();
  }
}
