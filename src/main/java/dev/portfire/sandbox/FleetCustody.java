package dev.portfire.sandbox;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Place;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.pool.WritableGuests;
import dev.portfire.storage.FleetLockers;
import dev.portfire.template.Template;
import dev.portfire.tenant.Holdings;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;

/**
 * Sends each call to its sandbox's host, and keeps what sandboxes store where any host can get it.
 */
final class FleetCustody implements Custody {
  static final String HALT = "halt ";

  /** Past the time in which a host that does not answer is found to be lost. */
  private static final Duration HALT_WAIT = Duration.ofMinutes(2);

  private static final Duration HALT_AGAIN = Duration.ofSeconds(5);

  /** A host keeps some of its room for runs. */
  private static final long SPARE_MIB = 1024;

  private final Fleet fleet;
  private final Sandboxes.Host host;
  private final Whereabouts whereabouts;
  private final FleetLockers lockers;
  private final Consumer<String> endMoving;
  private final String processor;

  /**
   * For calls that come thick and fast. A host that no longer has the sandbox passes them on again.
   */
  private final Cache<Life, Place> sightings =
      CacheBuilder.newBuilder()
          .expireAfterWrite(Duration.ofMillis(250))
          .maximumSize(10_000)
          .build();

  /**
   * @param endMoving ends the sandbox of that id, which is on its way from a drained host
   */
  FleetCustody(Fleet fleet, Sandboxes.Host host, FleetLockers lockers, Consumer<String> endMoving)
      throws IOException {
    this.fleet = fleet;
    this.host = host;
    this.lockers = lockers;
    this.endMoving = endMoving;
    whereabouts = new Whereabouts(fleet);
    processor = WritableGuests.processor();
  }

  private Isolation isolationOf(Blueprint blueprint) {
    return new Placing(host.levels()).of(blueprint).isolation();
  }

  private WritableGuests guestsOf(Isolation isolation) {
    return requireNonNull(host.guestsByLevel().get(isolation));
  }

  private String fitOf(Isolation isolation) {
    return Whereabouts.fitOf(isolation, processor, guestsOf(isolation).keeper().fingerprint());
  }

  /** Each level that this host has: alone, with its processor, and with its VMM as well. */
  List<String> offers() {
    return host.guestsByLevel().keySet().stream()
        .flatMap(level -> Stream.of(level.word(), level.word() + " " + processor, fitOf(level)))
        .toList();
  }

  /** In the row's transaction. */
  void follow(Handle transaction, SandboxRow row) {
    FleetClaims.follow(transaction, row);
    Holdings.follow(
        transaction,
        row.id(),
        row.tenant(),
        row.blueprint().limits().memoryMib(),
        row.movesByItself());
    if (row.is(SandboxInfo.SandboxState.RUNNING)) {
      Isolation isolation = isolationOf(row.blueprint());
      Whereabouts.noteRunning(
          transaction,
          row,
          fleet.lease(),
          fitOf(isolation),
          guestsOf(isolation).hostMib(row.blueprint().limits().shape()));
    } else {
      Whereabouts.noteAtRest(transaction, row);
    }
  }

  @Override
  public void locate(Life life) {
    String what = "the sandbox " + life.id();
    Place lately = sightings.getIfPresent(life);
    if (lately != null) {
      throw Refusal.elsewhere(lately, what);
    }
    Whereabouts.Sighting seen =
        whereabouts.find(life.id()).orElseThrow(() -> Refusal.notFound("sandbox", life.id()));
    life.refresh(seen.row());
    if (seen.row().is(SandboxInfo.SandboxState.RUNNING) && !seen.lease().equals(fleet.lease())) {
      if (seen.place() == null) {
        throw Fleet.silent(what);
      }
      sightings.put(life, seen.place());
      throw Refusal.elsewhere(seen.place(), what);
    }
  }

  @Override
  public void admit(Blueprint blueprint) {
    Isolation isolation = isolationOf(blueprint);
    fleet.requireServing(isolation.word(), guestsOf(isolation).hostMib(blueprint.limits().shape()));
  }

  @Override
  public void passOn(Blueprint blueprint) {
    Isolation isolation = isolationOf(blueprint);
    fleet
        .leases()
        .chooseOther(
            fleet.lease(),
            isolation.word(),
            guestsOf(isolation).hostMib(blueprint.limits().shape()) + SPARE_MIB)
        .ifPresent(
            place -> {
              throw Refusal.elsewhere(place, "the room for it");
            });
  }

  @Override
  public void place(SandboxRow paused, boolean withMemory) {
    boolean needsMemory = needsMemory(paused, withMemory);
    Place place =
        whereabouts
            .place(paused.id(), needsMemory)
            .orElseThrow(
                () ->
                    new Refusal(
                        ErrorCode.VM_UNAVAILABLE,
                        "no host that takes work has the sandbox's isolation"
                            + (needsMemory
                                ? " and its kind of processor. It can also resume with memory:"
                                    + " false"
                                : "")));
    if (!place.lease().equals(fleet.lease())) {
      throw Refusal.elsewhere(place, "the room for the sandbox " + paused.id());
    }
  }

  private static boolean needsMemory(SandboxRow paused, boolean wanted) {
    return wanted && paused.phase().saved() != null && paused.phase().saved().withMemory();
  }

  @Override
  public void placeElsewhere(SandboxRow paused, boolean withMemory) {
    Undo.quietly(() -> whereabouts.passOn(paused.id(), needsMemory(paused, withMemory), offers()));
  }

  @Override
  public void preferProcessor(SandboxRow row, String wanted) {
    if (!wanted.equals(processor) && row.revision() == 0) {
      fleet
          .leases()
          .choose(isolationOf(row.blueprint()).word() + " " + wanted, "", 0)
          .ifPresent(
              place -> {
                throw Refusal.elsewhere(place, "the kind of processor that it was saved on");
              });
    }
  }

  @Override
  public void prepareToSave(SandboxRow row) throws IOException {
    lockers.requireBucket();
    host.catalogue().images().send(Template.imageOf(Path.of(row.blueprint().rootImage())));
  }

  @Override
  public void beginWriting(SandboxRow row, Blueprint.Mount mount) throws IOException {
    lockers.beginWriting(mount.volumeId(), row.id());
  }

  @Override
  public void publishVolumes(SandboxRow row) throws IOException {
    for (Blueprint.Mount mount : row.blueprint().writers().toList()) {
      lockers.publishWritten(
          mount.volumeId(),
          row.id(),
          row.tenant(),
          transaction -> Whereabouts.requireOn(transaction, row.id(), fleet.lease()));
    }
  }

  @Override
  public void endWriting(SandboxRow row, boolean published) {
    row.blueprint()
        .writers()
        .forEach(mount -> lockers.endWriting(mount.volumeId(), row.id(), published));
  }

  @Override
  public long endElsewhere(Whose whose, String name) {
    String theirs = whose.word() + " = ? AND ";
    Supplier<List<String>> alive =
        () -> whereabouts.ids(theirs + "(state = 'running' OR moving)", name);
    Set<String> left = new HashSet<>(alive.get());
    long count = left.size();
    var deadline = Deadline.in(HALT_WAIT);
    do { // again and again, since one that moves may be at neither host when the word comes
      if (deadline.hasPassed()) {
        throw new Refusal(
            ErrorCode.VM_UNAVAILABLE,
            left.size() + " of the sandboxes are on hosts that have not ended them yet");
      }
      whereabouts
          .ids(theirs + "moving", name)
          .forEach(id -> Undo.quietly(() -> endMoving.accept(id)));
      fleet.store().news().tell(HALT + whose.word(), name);
      for (var again = Deadline.in(HALT_AGAIN);
          !left.isEmpty() && !again.hasPassed();
          left.retainAll(alive.get())) {
        Undo.quietly(() -> Waits.sleep(Duration.ofMillis(100)));
      }
    } while (!left.isEmpty());
    return count;
  }

  @Override
  public boolean expires() {
    return fleet.isSenior();
  }
}
