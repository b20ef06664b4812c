package dev.portfire.sandbox;

import dev.portfire.channel.Violation;
import dev.portfire.gate.Grants;
import dev.portfire.gate.Permit;
import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Timing;
import dev.portfire.model.Undo;
import dev.portfire.storage.Locker;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Moves a sandbox between its states. The caller has its turn. */
final class Transitions {
  private static final Logger LOG = Logger.getLogger(Transitions.class.getName());

  /** For what the daemon does unasked. */
  static final String NO_KEY = "";

  private final Wards wards;
  private final Lives lives;
  private final Presences presences;
  private final Volumes volumes;
  private final Grants grants;

  Transitions(Wards wards, Lives lives, Presences presences, Volumes volumes, Grants grants) {
    this.wards = wards;
    this.lives = lives;
    this.presences = presences;
    this.volumes = volumes;
    this.grants = grants;
  }

  private long now() {
    return wards.clock().millis();
  }

  private SandboxRow record(
      SandboxRow row, String keyId, String action, Map<String, String> detail) {
    return wards.registry().save(List.of(row), _ -> row.event(keyId, action, detail)).getFirst();
  }

  /** The turn of one that is here. If it was on its way from a drained host, it has arrived. */
  Undo turn(Life life) {
    try (Undo turn = life.turn()) {
      lives.locate(life);
      arrive(life);
      return turn.handOver();
    }
  }

  void arrive(Life life) {
    if (life.row().movesByItself()) {
      resume(life, NO_KEY, null, true);
    }
  }

  /** A running sandbox's VM, with a channel that is open. */
  Presence reach(Life life) {
    Presence presence = life.running();
    if (presence.isConnected()) {
      return presence;
    }
    lives.requireServing();
    try {
      giveUpIfLost(life, presence);
      try {
        presence.connect();
      } catch (IOException e) {
        if (e instanceof Violation) {
          presence.distrust();
        }
        giveUpIfLost(life, presence);
        throw e;
      }
      return presence;
    } catch (IOException e) {
      throw new Refusal(
          ErrorCode.VM_UNAVAILABLE,
          "the sandbox " + life.id() + " does not answer: " + Text.cause(e),
          e);
    }
  }

  private void giveUpIfLost(Life life, Presence presence) throws IOException {
    Optional<String> loss = presence.loss();
    if (loss.isPresent()) {
      end(life, NO_KEY, SandboxInfo.StateReason.LOST, loss.get());
      throw life.row().refusal();
    }
  }

  /** For where the call has done its work, whatever comes of this. The upkeep tries again. */
  void reachIfAble(Life life) {
    try {
      reach(life);
    } catch (Refusal refusal) {
      LOG.warning(refusal.getMessage());
    }
  }

  /** The VM goes first, so that no failure of the database keeps it alive. */
  void end(Life life, String keyId, SandboxInfo.StateReason cause, @Nullable String remark) {
    SandboxRow row = life.row();
    if (row.is(SandboxInfo.SandboxState.DEAD)) {
      throw row.refusal();
    }
    Presence presence = life.presence();
    SandboxInfo.StateReason reason = life.doom(cause);
    String notice = reason == cause ? remark : null;
    if (presence != null) {
      presence.retire();
    }
    boolean isOurs = lives.isActive(life);
    try {
      if (isOurs) {
        wards.custody().publishVolumes(row);
      }
    } catch (IOException e) {
      throw Wards.failure("store the sandbox's volumes", e);
    }
    if (reason == SandboxInfo.StateReason.LOST) {
      LOG.warning("sandbox " + row.id() + " is lost: " + notice);
    }
    SandboxRow dead = row.in(row.phase().dead(reason, notice, now()));
    wards.discard(
        row.lockers(),
        () -> {
          life.become(record(dead, keyId, "sandbox.ended", Map.of("reason", reason.word())), null);
          if (isOurs) {
            wards.custody().endWriting(dead, true);
          }
          lives.rest(life);
          volumes.claims().release(dead);
        });
  }

  void pause(Life life, String keyId, SandboxInfo.StateReason reason, boolean withMemory) {
    Presence presence = reach(life);
    presences.levelOf(life.row()).require(Capability.SAVING, "pause");
    wards.requireHostDisk().run();
    SandboxRow row = life.row();
    long began = now();
    var timing = new Timing();
    Locker locker;
    try (var undo = new Undo()) {
      wards.custody().prepareToSave(row);
      undo.own(() -> reachIfAble(life));
      locker = presences.save(row, presence, withMemory, undo, timing);
      long bytes;
      try (var _ = timing.lap(Timing.Share.STORAGE)) {
        bytes = locker.sync();
        wards.custody().publishVolumes(row);
      }
      SandboxRow paused =
          row.in(
              row.phase()
                  .paused(
                      reason, new Saved(locker.id(), bytes, withMemory), row.lifespan(), began));
      Map<String, String> detail = timing.detail();
      detail.put("reason", reason.word());
      life.become(undo.keep(record(paused, keyId, "sandbox.paused", detail)), null);
    } catch (IOException e) {
      throw notSaved(life, e);
    }
    try (presence) {
      lives.rest(life);
      wards.store().sync();
      wards.lockers().fasten(locker.id());
      wards.custody().endWriting(row, true);
    }
  }

  private static Refusal notSaved(Life life, IOException cause) {
    LOG.warning("sandbox " + life.id() + " could not be saved: " + Text.cause(cause));
    return life.presence() == null
        ? life.row().refusal()
        : new Refusal(
            ErrorCode.VM_UNAVAILABLE,
            "the sandbox could not be saved, and is still running: " + Text.cause(cause),
            cause);
  }

  /** Saves it into a locker that the undo destroys, and lets it go on. */
  Saved.Origin copy(Life life, boolean withMemory, Undo undo, Timing timing) {
    Presence presence = reach(life);
    presences.levelOf(life.row()).require(Capability.SAVING, "snapshot");
    wards.requireHostDisk().run();
    try (var afterwards = new Undo()) {
      afterwards.own(() -> reachIfAble(life));
      life.touch();
      return new Saved.Origin(
          new Saved(
              presences.save(life.row(), presence, withMemory, undo, timing).id(), 0, withMemory),
          life.row().blueprint());
    } catch (IOException e) {
      throw notSaved(life, e);
    }
  }

  /** With root only if that is still granted. */
  Blueprint underPresentGrant(SandboxRow row) {
    return row.blueprint().withRoot(row.blueprint().root() && grants.allowsRoot(row.tenant()));
  }

  /**
   * @param ttlMs in place of what was left
   */
  void resume(Life life, String keyId, @Nullable Long ttlMs, boolean withMemory) {
    SandboxRow row = life.row();
    Saved saved = row.phase().saved();
    if (saved == null) {
      throw row.refusal();
    }
    replace(
        life,
        underPresentGrant(row),
        new Saved.Origin(withMemory ? saved : saved.diskOnly(), row.blueprint()),
        ttlMs,
        keyId,
        "sandbox.resumed");
  }

  /** Gives a sandbox that runs or is paused a new VM. Until that works, it stays as it was. */
  void replace(
      Life life,
      Blueprint blueprint,
      Saved.@Nullable Origin origin,
      @Nullable Long ttlMs,
      String keyId,
      String action) {
    SandboxRow old = life.row();
    Presence before = life.presence();
    SandboxRow planned = old.with(old.metadata(), blueprint, old.lifespan(), old.phase());
    boolean withOwnMemory =
        origin != null && origin.saved().withMemory() && origin.saved().equals(old.phase().saved());
    if (before == null) {
      wards.custody().place(old, withOwnMemory);
    }
    var timing = new Timing();
    try (var always = new Undo();
        var undo = new Undo()) {
      always.own(() -> lives.rest(life));
      lives.activate(life);
      if (before == null) {
        undo.own(() -> wards.custody().endWriting(old, false));
      }
      wards.requireHostDisk().run();
      wards
          .registry()
          .requireDisk(old.tenant(), (blueprint.limits().diskMib() << 20) - old.diskBytes());
      Permit permit = presences.permit(planned);
      Undo room =
          always.own(
              before == null && !old.movesByItself()
                  ? presences.reserve(planned, permit, false)
                  : presences.reserveSuccessor(planned, permit));
      Presence presence =
          undo.own(
              presences.start(
                  planned,
                  permit,
                  origin,
                  room,
                  timing,
                  () -> {
                    if (before != null && !blueprint.mounts().isEmpty()) {
                      before.retire();
                    }
                  }));
      long now = now();
      long dueAt =
          ttlMs != null
              ? now + ttlMs
              : before != null ? old.phase().dueAt() : now + old.phase().ttlLeftMs();
      SandboxRow running = planned.in(Phase.running(presence, now, dueAt));
      Map<String, String> detail = timing.detail();
      detail.put("start", running.phase().start().word());
      wards.discard(
          Stream.ofNullable(old.phase().saved()).map(Saved::locker).toList(),
          () -> {
            life.become(record(running, keyId, action, detail), undo.keep(presence));
            if (before != null) {
              before.close();
            }
          });
      // Only now, or a power cut could bring back memory that is behind its volumes.
      reachIfAble(life);
    } catch (Refusal refusal) {
      if (before == null
          && (refusal.code().status() >= 500 || refusal.code() == ErrorCode.NO_ROOM)) {
        wards.custody().placeElsewhere(old, withOwnMemory);
      }
      throw refusal;
    }
  }

  void update(Life life, String keyId, SandboxRow next, Map<String, String> detail) {
    Presence presence = life.presence();
    Runnable record = () -> life.become(record(next, keyId, "sandbox.changed", detail), presence);
    life.touch();
    if (presence == null || next.blueprint().equals(life.row().blueprint())) {
      record.run();
    } else {
      presences.reroute(next, presence, record);
      reachIfAble(life);
    }
    if (presence == null) {
      wards.store().sync();
    }
  }
}
