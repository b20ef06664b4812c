package dev.portfire.sandbox;

import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.tenant.Caller;
import java.util.List;
import java.util.Map;

/** Starts a sandbox anew, or copies of it. */
record Rebirths(
    Wards wards,
    Presences presences,
    Transitions transitions,
    Births births,
    Snapshots snapshots,
    Catalogue catalogue,
    SandboxOptions options) {
  private static final int MAX_FORKS = 20;

  /** In its turn. */
  void reset(Caller caller, Life life, SandboxRequest.ResetRequest request) {
    SandboxRow row = life.row();
    Saved.Origin origin =
        request.snapshot() == null ? null : snapshots.origin(row.tenant(), request.snapshot());
    if (origin != null
        && origin.blueprint().limits().diskMib() > row.blueprint().limits().diskMib()) {
      throw Refusal.invalid(
          "snapshot", "has a larger disk than this sandbox. Make a new one from it");
    }
    presences.levelOf(row).requireIf(origin != null, Capability.SAVING, "snapshot");
    Blueprint own = transitions.underPresentGrant(row);
    Template template =
        origin == null
            ? presences.presentTemplateOf(row)
            : presences.templateOf(row.tenant(), origin.blueprint());
    template.requireAllowed(own.root());
    template.requireOf(presences.levelOf(row));
    Blueprint next = own.on(template, (origin == null ? own : origin.blueprint()).lineage());
    try (var _ = catalogue.hold(template)) {
      transitions.replace(life, next, origin, null, caller.keyId(), "sandbox.reset");
    }
  }

  List<SandboxRow> fork(Caller caller, Life life, SandboxRequest.ForkRequest request) {
    int count = (int) Refusal.within("count", request.count(), 1, 1, MAX_FORKS);
    try (Undo turn = transitions.turn(life)) {
      life.running();
      SandboxRow row = life.row();
      presences.levelOf(row).require(Capability.SAVING, "fork");
      row.blueprint()
          .writers()
          .findFirst()
          .ifPresent(
              mount -> {
                throw new Refusal(
                    ErrorCode.VOLUME_BUSY,
                    "a sandbox that writes to a volume cannot be forked, and this one writes to "
                        + mount.name());
              });
      var draft =
          new Births.Draft(
              row.tenant(),
              request.metadata() == null ? row.metadata() : Fields.metadata(request.metadata()),
              transitions.underPresentGrant(row),
              row.lifespan().withTtl(request.ttlMs(), options),
              wards.variablesIn(row.envLocker()),
              Map.of(
                  "from", "sandbox " + row.id(), "root", Boolean.toString(row.blueprint().root())));
      return births.bear(
          caller,
          draft,
          count,
          (afterwards, timing) -> {
            try (turn) {
              return transitions.copy(life, true, afterwards, timing);
            }
          });
    }
  }
}
