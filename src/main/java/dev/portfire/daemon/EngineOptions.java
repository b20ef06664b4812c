package dev.portfire.daemon;

import dev.portfire.build.BuildOptions;
import dev.portfire.gate.GateOptions;
import dev.portfire.image.PlainCopy;
import dev.portfire.model.Isolation;
import dev.portfire.model.Levels;
import dev.portfire.model.Patience;
import dev.portfire.model.Word;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.vmm.Backends;
import dev.portfire.vmm.Runtimes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The engine's settings, all checked before anything is touched. */
record EngineOptions(
    Backends.Options backend,
    Runtimes.Options runtimes,
    @Nullable Isolation usual,
    LimitPolicy limits,
    Sizing sizing,
    boolean useSnapshots,
    Duration queueWait,
    Duration runRetention,
    Duration auditRetention,
    GateOptions gate,
    SandboxSettings sandboxes,
    BuildOptions builds,
    Optional<FleetOptions> fleet) {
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
        runtimesOf(settings),
        usualOf(settings),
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
            settings.text(Setting.DEBIAN_MIRROR).orElse("")),
        FleetOptions.of(settings));
  }

  private static Runtimes.Options runtimesOf(Settings settings) {
    Map<Isolation, Path> programs = new EnumMap<>(Isolation.class);
    settings.path(Setting.GVISOR_PATH).ifPresent(path -> programs.put(Isolation.GVISOR, path));
    settings
        .path(Setting.CONTAINER_PATH)
        .ifPresent(path -> programs.put(Isolation.CONTAINER, path));
    return new Runtimes.Options(
        programs, settings::app, settings.limits().defaults().tmpMib(), PlainCopy::write);
  }

  /** Null for the strongest. */
  private static @Nullable Isolation usualOf(Settings settings) {
    String word =
        settings.choice(
            Setting.ISOLATION_DEFAULT,
            Stream.concat(
                    Stream.of(Levels.STRONGEST), Stream.of(Isolation.values()).map(Isolation::word))
                .toArray(String[]::new));
    return word.equals(Levels.STRONGEST) ? null : Word.parse(Isolation.class, "isolation", word);
  }

  Patience patience() {
    return backend.patience();
  }
}
