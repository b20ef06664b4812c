package dev.portfire.sandbox;

import dev.portfire.model.Chore;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.logging.Logger;
import java.util.stream.Stream;

/** What happens to sandboxes unasked: they are taken over, watched, timed out and forgotten. */
final class Upkeep implements Closeable {
  private static final Logger LOG = Logger.getLogger(Upkeep.class.getName());
  private static final Duration PING_EVERY = Duration.ofSeconds(15);
  private static final Duration RETRY_AFTER = Duration.ofSeconds(5);

  /** A guest must not outlive its time by making its pause fail. */
  private static final int MAX_FAILED_PAUSES = 3;

  /** An hour, for a full disk or a secret's source to come right. */
  private static final int MAX_PUT_OFF_PAUSES = 720;

  private final Wards wards;
  private final Lives lives;
  private final Presences presences;
  private final Transitions transitions;
  private final Volumes volumes;
  private final Set<Life> bereft = ConcurrentHashMap.newKeySet();
  private final Undo chores = new Undo();
  private final Map<String, Deadline> resting = new ConcurrentHashMap<>();

  Upkeep(Wards wards, Lives lives, Presences presences, Transitions transitions, Volumes volumes) {
    this.wards = wards;
    this.lives = lives;
    this.presences = presences;
    this.transitions = transitions;
    this.volumes = volumes;
  }

  /** Before any call. Returns the tenants that have anything here. */
  Set<String> adopt() throws IOException {
    Set<String> lockers = new HashSet<>();
    Set<String> tenants = new HashSet<>();
    List<SandboxRow> running = new ArrayList<>();
    Registry.forEachLiving(
        wards.store(),
        row -> {
          lockers.addAll(row.lockers());
          tenants.add(row.tenant());
          volumes.claims().retake(row);
          if (row.is(SandboxInfo.SandboxState.RUNNING)) {
            running.add(row);
          }
        });
    Stream.of(Snapshots.KIND, Volumes.KIND)
        .flatMap(kind -> Items.all(wards.store(), kind).stream())
        .forEach(
            item -> {
              lockers.add(item.id());
              tenants.add(item.tenant());
            });
    wards.lockers().sweep(lockers);
    adopt(running);
    return tenants;
  }

  /** Every other VM that was kept is destroyed. */
  void adopt(List<SandboxRow> running) throws IOException {
    Map<String, Presence> found = presences.inherit(running);
    for (SandboxRow row : running) {
      Life life = lives.add(row);
      Presence presence = found.get(row.id());
      try (var _ = life.nextTurn()) {
        lives.activate(life);
        life.become(row, presence);
        if (presence == null || presence.loss().isPresent()) {
          endBereft(life);
        } else {
          wards.audit().note(row.event(Transitions.NO_KEY, "sandbox.adopted", Map.of()));
        }
      }
    }
  }

  /**
   * In a fleet its volumes must be stored first. Until that works it is tried again, and holds up
   * no start.
   */
  private void endBereft(Life life) {
    try (var _ = life.nextTurn()) {
      if (life.row().is(SandboxInfo.SandboxState.RUNNING) && lives.isActive(life)) {
        transitions.end(
            life,
            Transitions.NO_KEY,
            SandboxInfo.StateReason.LOST,
            "its VM did not outlive the last daemon, or the host was restarted");
      }
    } catch (Refusal refusal) {
      if (!wards.store().isShared()) {
        throw refusal;
      }
      LOG.warning("sandbox " + life.id() + ": " + refusal.getMessage());
      bereft.add(life);
    }
  }

  private void endAllBereft() {
    for (Life life : List.copyOf(bereft)) {
      bereft.remove(life);
      endBereft(life);
    }
  }

  void begin() {
    chores.own(Chore.every(RETRY_AFTER, "ending sandboxes that have no VM", this::endAllBereft));
    chores.own(
        Chore.every(
            Duration.ofMillis(250),
            "watching sandboxes",
            () -> lives.active().forEach(this::watch)));
    chores.own(Chore.every(Duration.ofSeconds(2), "deleting old sandboxes", this::deleteOld));
  }

  private void watch(Life life) {
    Presence presence = life.presence();
    resting.values().removeIf(Deadline::hasPassed);
    if (presence != null
        && lives.isServing()
        && !resting.containsKey(life.id())
        && (life.isDueForCheck()
            || !presence.isConnected()
            || presence.condemned().isPresent()
            || life.timeout(wards.clock().millis()).isPresent())) {
      life.tend(
          () -> {
            try {
              tend(life, presence);
            } catch (IOException | Refusal e) {
              if (life.presence() != null) {
                LOG.warning("sandbox " + life.id() + ": " + Text.cause(e));
                resting.put(life.id(), Deadline.in(RETRY_AFTER));
              }
            }
          });
    }
  }

  private void tend(Life life, Presence seen) throws IOException {
    try (var _ = life.nextTurn()) {
      lives.requireServing();
      if (!seen.equals(life.presence())) {
        return;
      }
      if (seen.condemned().isPresent()) {
        transitions.end(
            life,
            Transitions.NO_KEY,
            SandboxInfo.StateReason.ANOMALY,
            String.join("; ", seen.condemned().get().reasons()));
        return;
      }
      Optional<SandboxInfo.StateReason> timeout = life.timeout(wards.clock().millis());
      if (timeout.isPresent()) {
        timeOut(life, timeout.get());
        return;
      }
      transitions.reach(life);
    }
    life.checkAgainIn(PING_EVERY);
    try {
      seen.ping();
    } catch (IOException e) {
      // Its channel is closed now, and the next round finds out why.
    }
  }

  private void timeOut(Life life, SandboxInfo.StateReason reason) {
    if (life.row().lifespan().onTimeout() == SandboxInfo.OnTimeout.KILL) {
      transitions.end(life, Transitions.NO_KEY, reason, null);
      return;
    }
    try {
      transitions.pause(life, Transitions.NO_KEY, reason, true);
    } catch (Refusal refusal) {
      // One that is only idle has the rest of its time to live.
      if (life.presence() == null
          || reason == SandboxInfo.StateReason.IDLE
          || life.pauseFailed()
              < (refusal.code() == ErrorCode.VM_UNAVAILABLE
                  ? MAX_FAILED_PAUSES
                  : MAX_PUT_OFF_PAUSES)) {
        throw refusal;
      }
      transitions.end(
          life, Transitions.NO_KEY, reason, "it could not be paused: " + refusal.getMessage());
    }
  }

  private void deleteOld() {
    if (!wards.custody().expires()) {
      return;
    }
    long now = wards.clock().millis();
    for (String id : wards.registry().paused(null, now)) {
      lives
          .find(id)
          .ifPresent(
              life ->
                  life.tend(
                      () -> {
                        try (var _ = life.nextTurn()) {
                          lives.locate(life);
                          if (life.row().is(SandboxInfo.SandboxState.PAUSED)
                              && life.row().phase().dueAt() <= now) {
                            transitions.end(
                                life,
                                Transitions.NO_KEY,
                                SandboxInfo.StateReason.EXPIRED,
                                "it stayed paused for longer than it was kept");
                          }
                        } catch (Refusal e) {
                          LOG.warning("sandbox " + id + ": " + Text.cause(e));
                        }
                      }));
    }
    wards.registry().forgetDead(now);
  }

  /** Lets changes that are under way finish, and leaves every VM running. */
  @Override
  public void close() {
    lives.stop();
    chores.close();
    for (Life life : lives.active()) {
      try (var _ = life.nextTurn()) {
        Optional.ofNullable(life.presence()).ifPresent(Presence::detach);
      }
    }
  }
}
