package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.api.Relay;
import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.build.Builds;
import dev.portfire.fleet.Bucket;
import dev.portfire.fleet.Duty;
import dev.portfire.fleet.Fleet;
import dev.portfire.fleet.Member;
import dev.portfire.fleet.Peers;
import dev.portfire.fleet.Trash;
import dev.portfire.model.Chore;
import dev.portfire.model.Deadline;
import dev.portfire.model.Finding;
import dev.portfire.model.Levels;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.run.Claimer;
import dev.portfire.run.Ledger;
import dev.portfire.run.Roster;
import dev.portfire.run.Runs;
import dev.portfire.run.Scheduler;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.sandbox.Stewardship;
import dev.portfire.storage.Ciphers;
import dev.portfire.storage.FleetLockers;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Postgres;
import dev.portfire.store.Store;
import dev.portfire.template.Catalogue;
import dev.portfire.template.SharedImages;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Holdings;
import dev.portfire.tenant.Load;
import dev.portfire.tenant.Tenants;
import io.vertx.core.Vertx;
import java.io.Closeable;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** All that an engine has more when its host is one of a fleet. */
final class Membership implements Closeable {
  private static final Logger LOG = Logger.getLogger(Membership.class.getName());

  /** With it, systemd's restarts come too seldom for it to give up. */
  private static final Duration DATABASE_WAIT = Duration.ofMinutes(1);

  private static final String CANCEL_OF_KEY = "cancel key";
  private static final String CANCEL_OF_TENANT = "cancel tenant";

  /** What the fleet is joined to. */
  record Parts(
      Audit audit,
      Tenants tenants,
      Admission admission,
      Ledger ledger,
      Scheduler scheduler,
      Runs runs,
      ByteBudget budget,
      Levels levels,
      Catalogue catalogue,
      Sandboxes sandboxes,
      Builds builds,
      int queueSize,
      Load usualRun) {}

  private record Joined(Parts parts, Roster roster, Claimer claimer, Stewardship stewardship) {}

  private final FleetOptions options;
  private final Store store;
  private final Bucket bucket;
  private final Peers peers;
  private final Fleet fleet;
  private final Relay relay;
  private final Undo connections;
  private final Undo chores = new Undo();
  private @Nullable Joined joined;

  /** Fetches the fleet's keys into the home, and takes a lease. */
  Membership(FleetOptions options, Home home) throws IOException {
    this.options = options;
    if (Files.exists(home.database())) {
      throw new SetupException(
          home.path()
              + " has a single host's database. Move that into the fleet with: portfire store"
              + " migrate. Or join with an empty home");
    }
    Ciphers.useForTls();
    Member member = options.member();
    IntStream.rangeClosed(0, Peers.BALANCER_PORT)
        .forEach(more -> new Listen(member.host(), member.port() + more).check());
    try (var undo = new Undo()) {
      store = undo.own(awaitDatabase(options));
      bucket = undo.own(Bucket.of(options.bucket(), store));
      String authority = SharedFiles.fetch(store, options.strongbox(), home);
      try {
        bucket.requireTheFleets(store);
      } catch (Refusal outage) {
        LOG.warning(outage.getMessage()); // runs need no bucket
      }
      peers = new Peers(authority, member.name());
      fleet = undo.own(new Fleet(store, member, home.lease()));
      relay = undo.own(new Relay(fleet, peers));
      connections = undo.handOver();
    }
  }

  private static Store awaitDatabase(FleetOptions options) throws IOException {
    var deadline = Deadline.in(DATABASE_WAIT);
    for (boolean told = false; ; told = true) {
      try {
        return Postgres.open(options.database(), options.connections());
      } catch (Refusal outage) {
        if (deadline.hasPassed()) {
          throw new SetupException(outage.getMessage(), outage);
        }
        if (!told) {
          // The log shows nothing until the server has started.
          System.err.println(
              "portfire: trying for " + DATABASE_WAIT.toSeconds() + " s: " + outage.getMessage());
        }
        Waits.sleep(Duration.ofSeconds(1));
      }
    }
  }

  Store store() {
    return store;
  }

  Fleet fleet() {
    return fleet;
  }

  Relay relay() {
    return relay;
  }

  Lockers lockers(Path home, Path workspace) throws IOException {
    return new FleetLockers(home, workspace, store, options.strongbox(), bucket);
  }

  private Joined joined() {
    return requireNonNull(joined);
  }

  /** Before any sandbox is taken over. */
  void join(Parts parts) throws IOException {
    var holdings = new Holdings(fleet);
    var roster = new Roster(fleet, parts.ledger(), parts.audit(), parts.queueSize());
    var claimer =
        new Claimer(
            roster,
            parts.runs(),
            parts.scheduler(),
            parts.admission(),
            parts.budget(),
            parts.levels());
    var images = new SharedImages(store, bucket);
    parts.admission().share(holdings);
    parts.catalogue().images().share(images);
    parts.builds().share(fleet);
    parts.runs().gate().approvals().share(fleet);
    parts.audit().linkWhen(fleet::isSenior);
    Stewardship stewardship = parts.sandboxes().share(fleet);
    List.of(claimer, roster, stewardship, holdings).forEach(fleet::enlist);
    fleet.enlist(
        new Duty() {
          @Override
          public void tidy() {
            images.collect(() -> Sandboxes.rootImages(store));
          }
        });
    fleet.onLoss(name -> parts.audit().note(new Event("", "", "host.lost", name, "ok", Map.of())));
    store
        .news()
        .on(
            CANCEL_OF_KEY,
            key -> {
              parts.scheduler().cancelRunsOfKey(key);
              parts.builds().stopThoseOfKey(key);
            });
    store
        .news()
        .on(
            CANCEL_OF_TENANT,
            tenant -> {
              parts.scheduler().cancelRunsOfTenant(tenant);
              parts.builds().stopThoseOfTenant(tenant);
            });
    IntStream.rangeClosed(0, Peers.BALANCER_PORT)
        .forEach(more -> parts.runs().gate().grants().listeningOn(options.member().port() + more));
    joined = new Joined(parts, roster, claimer, stewardship);
  }

  /** Those that wait go first, or the room that the others leave would start them. */
  void cancelRunsOfKey(String keyId) {
    joined().roster().cancelWaitingOfKey(keyId);
    store.news().tell(CANCEL_OF_KEY, keyId);
  }

  void cancelRunsOfTenant(String tenant) {
    joined().roster().cancelWaitingOfTenant(tenant);
    store.news().tell(CANCEL_OF_TENANT, tenant);
  }

  Set<String> rootImages() {
    return joined().stewardship().rootImages();
  }

  /** For visits to this host's guests that other hosts pass on. */
  ServerSocket listenForVisits() throws IOException {
    return peers.listen(options.member().host(), options.member().port());
  }

  /** From here on it takes calls and work. */
  void serve(Vertx vertx, BooleanSupplier isFit) throws IOException {
    Member member = options.member();
    Parts parts = joined().parts();
    relay.listen(vertx, member.host(), member.port());
    fleet.serve(joined().stewardship().offers(), () -> report(isFit.getAsBoolean()));
    BooleanSupplier isServing = () -> isFit.getAsBoolean() && obstacle().isEmpty();
    joined().claimer().begin(isServing);
    chores.own(joined().claimer());
    joined().stewardship().begin(options.cacheMib());
    chores.own(
        new Weigher(
            member.host(),
            member.port() + Peers.BALANCER_PORT,
            isServing,
            parts.admission()::room,
            parts.usualRun()));
    chores.own(
        Chore.every(Duration.ofSeconds(1), "sharing tenants' rates", parts.tenants()::shareRates));
    var trash = new Trash(store, bucket);
    chores.own(
        Chore.every(
            Duration.ofSeconds(5),
            "deleting from the bucket",
            () -> {
              if (fleet.isSenior()) {
                trash.empty();
              }
            }));
    for (var deadline = Deadline.in(member.lease()); !fleet.isFresh() && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(20));
    }
    LOG.info(
        "this host is "
            + member.name()
            + " in the fleet of "
            + options.database()
            + " and "
            + bucket);
  }

  private Member.Report report(boolean ready) {
    Admission admission = joined().parts().admission();
    long runs = joined().claimer().size();
    long sandboxes = joined().stewardship().count();
    return new Member.Report(
        ready,
        runs + sandboxes + joined().parts().builds().underWay() == 0,
        admission.capacity().memoryMib(),
        Math.max(0, admission.room().memoryMib()),
        runs,
        sandboxes);
  }

  Finding checkBucket() {
    try {
      bucket.requireTheFleets(store);
      bucket.tryOut();
      return new Finding(
          "bucket",
          Finding.Grade.OK,
          bucket + " can be written, read, listed and deleted from",
          "");
    } catch (Refusal | SetupException refusal) {
      return new Finding(
          "bucket",
          Finding.Grade.FAIL,
          Text.cause(refusal),
          "make the bucket, and check portfire.s3.* and portfire.aws.*");
    }
  }

  /** Why the fleet should send it nothing new. */
  Optional<String> obstacle() {
    if (!fleet.isFresh()) {
      return Optional.of("its lease in the fleet is not being renewed");
    }
    return fleet.isDraining() ? Optional.of("it is being drained") : Optional.empty();
  }

  /** It claims no more, and the balancer hears nothing from it. */
  void retire() {
    chores.close();
  }

  @Override
  public void close() {
    retire();
    connections.close();
  }
}
