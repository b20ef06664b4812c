package dev.portfire.sandbox;

import dev.portfire.fleet.Duty;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.Capability;
import dev.portfire.model.Chore;
import dev.portfire.model.Deadline;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.storage.FleetLockers;
import dev.portfire.store.News;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a host does unasked for a fleet's sandboxes: it moves them, stops them, and reports them
 * lost.
 */
public final class Stewardship implements Duty, Closeable {
  private static final Logger LOG = Logger.getLogger(Stewardship.class.getName());

  /**
   * A drain gives the calls that are under way so long, and then cuts them short as any pause does.
   */
  private static final Duration FOR_CALLS = Duration.ofSeconds(30);

  private static final int MAX_MAKERS = 10_000;

  private final Fleet fleet;
  private final Sandboxes.Host host;
  private final Wards wards;
  private final Lives lives;
  private final Transitions transitions;
  private final Upkeep upkeep;
  private final Halts halts;
  private final FleetLockers lockers;
  private final Whereabouts whereabouts;
  private final FleetCustody custody;
  private final Undo chores = new Undo();
  private Deadline patienceEnds = Deadline.in(FOR_CALLS);

  Stewardship(
      Fleet fleet,
      Sandboxes.Host host,
      Wards wards,
      Lives lives,
      Transitions transitions,
      Upkeep upkeep,
      Halts halts,
      Volumes volumes)
      throws IOException {
    this.fleet = fleet;
    this.host = host;
    this.wards = wards;
    this.lives = lives;
    this.transitions = transitions;
    this.upkeep = upkeep;
    this.halts = halts;
    lockers = (FleetLockers) wards.lockers();
    whereabouts = new Whereabouts(fleet);
    custody =
        new FleetCustody(
            fleet,
            host,
            lockers,
            id -> lives.find(id).ifPresent(life -> halts.end(life, Transitions.NO_KEY, true)));
    wards.custodian().set(custody);
    wards.registry().onSave(custody::follow);
    lives.fenceWhen(fleet::isFenced);
    volumes.share(fleet, lives::isActive);
    News news = fleet.store().news();
    news.on(
        FleetCustody.HALT + Custody.Whose.TENANT.word(),
        tenant -> halts.obey(row -> row.tenant().equals(tenant)));
    news.on(
        FleetCustody.HALT + Custody.Whose.KEY_ID.word(),
        key -> halts.obey(row -> row.keyId().equals(key)));
  }

  /** For the others to know which sandboxes can resume here. */
  public List<String> offers() {
    return custody.offers();
  }

  /** Those that run here, or are about to. */
  public int count() {
    return lives.active().size();
  }

  /** The root images of those. */
  public Set<String> rootImages() {
    return whereabouts.runningOn(fleet.lease()).stream()
        .map(row -> row.blueprint().rootImage())
        .collect(Collectors.toSet());
  }

  Map<String, String> makers() {
    return whereabouts.makers(MAX_MAKERS);
  }

  /** Takes over those that still run under this host's lease. Returns their tenants. */
  Set<String> adopt() throws IOException {
    List<SandboxRow> running = whereabouts.runningOn(fleet.lease());
    running.forEach(
        row ->
            row.blueprint()
                .writers()
                .forEach(mount -> lockers.goOnWriting(mount.volumeId(), row.id())));
    upkeep.adopt(running);
    return running.stream().map(SandboxRow::tenant).collect(Collectors.toSet());
  }

  public void begin(long cacheMib) {
    chores.own(Chore.every(Duration.ofMillis(500), "moving sandboxes away", this::sendAway));
    chores.own(Chore.every(Duration.ofSeconds(1), "taking in sandboxes", this::takeIn));
    chores.own(
        Chore.every(
            Duration.ofMinutes(1),
            "removing copies",
            () -> lockers.trimCopies(cacheMib << 20, this::lockersInUse)));
  }

  private Set<String> lockersInUse() {
    return lives.active().stream()
        .map(Life::row)
        .flatMap(
            row ->
                Stream.concat(
                    row.lockers().stream(),
                    row.blueprint().mounts().stream().map(Blueprint.Mount::volumeId)))
        .collect(Collectors.toSet());
  }

  /** One at a time, the idle ones first. One whose level cannot save it stays until it ends. */
  private void sendAway() {
    if (!fleet.isDraining()) {
      patienceEnds = Deadline.in(FOR_CALLS);
      return;
    }
    Refusal failure = null;
    for (Life life : lives.active()) {
      try (var _ = life.nextTurn()) {
        if (fleet.isDraining()
            && lives.isServing()
            && life.presence() != null
            && canSave(life.row())
            && (!life.isInUse() || patienceEnds.hasPassed())) {
          transitions.pause(life, Transitions.NO_KEY, SandboxInfo.StateReason.DRAINED, true);
          var _ = whereabouts.place(life.id(), true);
        }
      } catch (Refusal refusal) {
        failure = refusal;
      }
    }
    if (failure != null) {
      Undo.quietly(() -> Waits.sleep(Duration.ofSeconds(2)));
      throw failure;
    }
  }

  private boolean canSave(SandboxRow row) {
    return new Placing(host.levels()).of(row.blueprint()).has(Capability.SAVING);
  }

  private void takeIn() {
    if (fleet.isSenior()) {
      whereabouts.ids("moving").forEach(id -> whereabouts.place(id, true));
    }
    Refusal failure = null;
    for (String id :
        fleet.isDraining() || !fleet.isFresh()
            ? List.<String>of()
            : whereabouts.ids("moving AND lease = ?", fleet.lease())) {
      try {
        lives.find(id).ifPresent(life -> transitions.turn(life).close());
      } catch (Refusal refusal) {
        failure = refusal.place() == null ? refusal : failure;
      }
    }
    if (failure != null) {
      Undo.quietly(() -> Waits.sleep(Duration.ofSeconds(2)));
      throw failure;
    }
  }

  @Override
  public void fence() {
    lives.active().stream()
        .map(Life::presence)
        .filter(Objects::nonNull)
        .forEach(presence -> Thread.startVirtualThread(presence::halt));
  }

  /** The VMs go now. Whatever is under way then fails, and gives up its turn. */
  @Override
  public void evict() {
    lives.active().stream().map(Life::presence).filter(Objects::nonNull).forEach(Presence::close);
  }

  @Override
  public void reconcile() {
    Set<String> recorded =
        Set.copyOf(whereabouts.ids("state = 'running' AND lease = ?", fleet.lease()));
    for (String id : recorded) {
      if (!lives.isActive(id)) {
        whereabouts
            .find(id)
            .filter(this::isHere)
            .filter(_ -> !lives.isActive(id))
            .ifPresent(
                seen -> lose(seen.row(), "its host lost the database while it was being started"));
      }
    }
    for (Life life : lives.active()) {
      if (!recorded.contains(life.id())) {
        Thread.startVirtualThread(() -> Undo.quietly(() -> giveUpUnlessHere(life)));
      }
    }
  }

  private boolean isHere(Whereabouts.Sighting seen) {
    return seen.row().is(SandboxInfo.SandboxState.RUNNING) && seen.lease().equals(fleet.lease());
  }

  private void giveUpUnlessHere(Life life) {
    try (var _ = life.nextTurn()) {
      Presence presence = life.presence();
      if (lives.isActive(life) && whereabouts.find(life.id()).filter(this::isHere).isEmpty()) {
        LOG.warning("sandbox " + life.id() + " is no longer this host's, so its VM is destroyed");
        Optional.ofNullable(presence).ifPresent(Presence::close);
        custody.endWriting(life.row(), false);
        life.become(life.row(), null);
        lives.rest(life);
      }
    }
  }

  /** It changes nothing if the row has been saved since. */
  private void lose(SandboxRow row, String why) {
    SandboxRow dead =
        row.in(row.phase().dead(SandboxInfo.StateReason.LOST, why, wards.clock().millis()));
    wards.discard(
        row.lockers(),
        () ->
            wards
                .registry()
                .save(
                    List.of(dead),
                    _ ->
                        dead.event(Transitions.NO_KEY, "sandbox.ended", Map.of("reason", "lost"))));
    LOG.warning("sandbox " + row.id() + " is lost: " + why);
  }

  @Override
  public void bury() {
    whereabouts.orphans().forEach(row -> lose(row, "its host was lost"));
  }

  @Override
  public void tidy() {
    // Deleting a tenant may have been cut short.
    wards
        .store()
        .column(
            String.class,
            "SELECT name FROM tenants WHERE deleted_at IS NOT NULL AND (EXISTS (SELECT 1 FROM"
                + " stored_items WHERE tenant = tenants.name) OR EXISTS (SELECT 1 FROM sandboxes"
                + " WHERE tenant = tenants.name AND state IN ('running', 'paused')))")
        .forEach(halts::forget);
    lockers.sweepLoose(() -> Holdover.lockers(wards.store()));
  }

  @Override
  public void close() {
    chores.close();
  }
}
