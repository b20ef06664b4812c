package dev.portfire.sandbox;

import dev.portfire.gate.Gate;
import dev.portfire.tenant.Caller;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Changes a sandbox's time, its metadata or its network. */
record Amendments(
    Gate gate,
    Placing placing,
    Transitions transitions,
    SandboxOptions options,
    InstantSource clock) {
  /** In its turn. */
  void make(Caller caller, Life life, SandboxRequest.SandboxUpdate request) {
    SandboxRow row = life.row();
    Lifespan lifespan = row.lifespan().changedBy(request, options);
    Blueprint blueprint = row.blueprint();
    placing.find(blueprint).ifPresent(level -> Placing.requireIfPausing(level, request));
    if (request.network() != null) {
      blueprint = blueprint.with(request.network());
      gate.permit(
          row.tenant(),
          new Gate.Wishes(
              blueprint.wishes().policy(), request.network(), List.of(), List.of(), null, null),
          Set.of(),
          request);
    }
    Phase phase = row.phase().under(lifespan, request.ttlMs() != null, clock.millis());
    transitions.update(
        life,
        caller.keyId(),
        row.with(
            request.metadata() == null ? row.metadata() : Fields.metadata(request.metadata()),
            blueprint,
            lifespan,
            phase),
        Map.of(
            "expires_at",
            Instant.ofEpochMilli(phase.dueAt()).toString(),
            "network",
            Boolean.toString(request.network() != null)));
  }
}
