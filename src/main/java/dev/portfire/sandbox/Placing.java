package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Levels;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Tenant;
import java.util.Optional;

/** Which level of isolation a sandbox has on this host. */
record Placing(Levels levels) {

  /** One that was saved may come back under a stronger VMM than it was made on. */
  Optional<Level> find(Blueprint blueprint) {
    Isolation made = blueprint.isolation();
    return Optional.ofNullable(made)
        .flatMap(levels::find)
        .or(
            () ->
                levels.offered().stream()
                    .filter(level -> level.has(Capability.SAVING))
                    .filter(level -> made == null || level.isolation().isAtLeast(made))
                    .findFirst());
  }

  Level of(Blueprint blueprint) {
    return find(blueprint)
        .orElseThrow(
            () ->
                new Refusal(
                    ErrorCode.ISOLATION_UNAVAILABLE,
                    "this host no longer offers the isolation that the sandbox was made with"));
  }

  /** For a reply. */
  Isolation shown(SandboxRow row) {
    Isolation made = row.blueprint().isolation();
    return made != null && row.is(SandboxInfo.SandboxState.DEAD)
        ? made
        : find(row.blueprint())
            .map(Level::isolation)
            .orElse(requireNonNullElse(made, Isolation.EMULATED));
  }

  /** For a new sandbox. One from a snapshot that names no level gets one that can load it. */
  Level choose(Tenant tenant, SandboxRequest request) {
    Level level =
        request.snapshot() != null && request.isolation() == null
            ? levels.able(Capability.SAVING, tenant.minIsolation(), "snapshot")
            : levels.choose(request.isolation(), tenant.minIsolation());
    level.requireIf(request.snapshot() != null, Capability.SAVING, "snapshot");
    requireIfPausing(level, request.times());
    return level;
  }

  static void requireIfPausing(Level level, SandboxRequest.SandboxUpdate times) {
    level.requireIf(
        times.onTimeout() != null
            && times.onTimeout().strip().equalsIgnoreCase(SandboxInfo.OnTimeout.PAUSE.word()),
        Capability.SAVING,
        "on_timeout");
  }
}
