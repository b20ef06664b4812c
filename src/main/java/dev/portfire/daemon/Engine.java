package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.api.Core;
import dev.portfire.api.LocalCalls;
import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.build.Host;
import dev.portfire.build.Templates;
import dev.portfire.gate.Gate;
import dev.portfire.model.Chore;
import dev.portfire.model.Levels;
import dev.portfire.model.Limits;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import dev.portfire.pool.Spares;
import dev.portfire.run.Defaults;
import dev.portfire.run.Ledger;
import dev.portfire.run.Planner;
import dev.portfire.run.Records;
import dev.portfire.run.Runner;
import dev.portfire.run.Runs;
import dev.portfire.run.Scheduler;
import dev.portfire.sandbox.SandboxOptions;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Migrations;
import dev.portfire.store.Store;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Versions;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.KeyText;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Load;
import dev.portfire.tenant.Tenants;
import dev.portfire.vmm.Owner;
import io.vertx.core.Vertx;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The core, wired. It needs no Quarkus, so the CLI can run code with no daemon. */
public final class Engine implements Closeable {
  /** Times are kept to the millisecond, so what is stored equals what was shown. */
  private static final InstantSource CLOCK =
      InstantSource.tick(InstantSource.system(), Duration.ofMillis(1));

  static {
    // Vert.x's own resolver falls back to public DNS servers on a host that names none.
    System.setProperty("vertx.disableDnsResolver", "true");
    System.setProperty(
        "jdk.virtualThreadScheduler.parallelism",
        Integer.toString(Runtime.getRuntime().availableProcessors() + Store.CONNECTIONS));
  }

  private final Undo parts;
  private final EngineOptions options;
  private final Store store;
  private final Headroom headroom;
  private final Isolations isolations;
  private final Pools pools;
  private final Admission admission;
  private final Ledger ledger;
  private final Scheduler scheduler;
  private final Sandboxes sandboxes;
  private final Templates templates;
  private final Core core;
  private final Optional<Membership> membership;

  /** Nothing happens in the background until {@link #serve}. */
  public Engine(Settings settings) throws IOException {
    this(settings, false);
  }

  Engine(Settings settings, boolean isDaemon) throws IOException {
    options = EngineOptions.of(settings);
    if (options.fleet().isPresent() && !isDaemon) {
      throw new SetupException(
          "a host of a fleet works only through its daemon. Start that, or set PORTFIRE_URL");
    }
    Home home = settings.home();
    headroom = new Headroom(Files.getFileStore(home.create()), options.sizing().freeDiskMib());
    try (var undo = new Undo()) {
      Owner owner = undo.own(new Owner(home.path()));
      keepNativeCodeIn(owner.workspace());
      Membership member =
          options.fleet().isPresent()
              ? undo.own(new Membership(options.fleet().get(), home))
              : null;
      membership = Optional.ofNullable(member);
      String adminKey = KeyText.readOrMake(home.adminKey());
      store = member != null ? member.store() : undo.own(openOwnStore(home, owner));
      Audit audit = undo.own(new Audit(store, home.checkpoints(), CLOCK));
      var tenants = new Tenants(store, audit, CLOCK);
      var keys = new Keys(store, audit, tenants, CLOCK, adminKey);

      isolations = undo.own(new Isolations(options, home.path(), owner));
      Levels levels = isolations.levels();
      var versions = new Versions(store, audit);
      var catalogue = new Catalogue(settings.app(), home.path(), owner, versions);
      Limits defaults = options.limits().defaults();
      pools = undo.own(new Pools(isolations, settings, options, catalogue.base(), owner));
      var budget = new ByteBudget(options.sizing().queueMib() << 20);
      admission =
          new Admission(
              options.sizing().forRuns(pools.placeMib()),
              options.sizing().queueSize(),
              tenants::find,
              budget,
              Headroom::memoryMib,
              System::nanoTime);
      ledger = new Ledger(store, audit, owner, CLOCK);
      Spares spares =
          undo.own(
              new Spares(requireNonNull(pools.guests().get(levels.usual())), defaults, admission));
      var runner = new Runner(pools.forRuns(), spares, levels, options.patience(), CLOCK);
      scheduler =
          undo.own(
              new Scheduler(admission, runner, ledger, options.queueWait(), options.patience()));

      var gate = new Gate(options.gate(), home.path(), store, audit, tenants, CLOCK);
      undo.own(gate.watchers()::save);
      gate.approvals().consult(keys);
      SandboxOptions forSandboxes = options.sandboxes().options();
      sandboxes =
          undo.own(
              new Sandboxes(
                  new Sandboxes.Host(
                      catalogue,
                      pools.writable(),
                      admission,
                      gate,
                      tenants,
                      keys,
                      levels,
                      options.patience(),
                      headroom::requireDisk),
                  forSandboxes,
                  store,
                  audit,
                  member == null
                      ? new Lockers(home.path())
                      : member.lockers(home.path(), owner.workspace()),
                  CLOCK));
      templates =
          undo.own(
              new Templates(
                  new Host(
                      catalogue,
                      versions,
                      levels,
                      pools.guests(),
                      pools.writable(),
                      spares,
                      admission,
                      gate,
                      tenants,
                      audit,
                      owner,
                      headroom::requireDisk,
                      sandboxes::requireDisk,
                      member == null ? () -> Sandboxes.rootImages(store) : member::rootImages,
                      CLOCK),
                  options.builds(),
                  home.path()));
      var ownDefaults = new Defaults(store, audit, tenants, options.limits());
      endWorkWith(keys, tenants, gate, ownDefaults);
      var planner =
          new Planner(
              catalogue, options.limits(), runner, headroom::requireDisk, gate, ownDefaults);
      core =
          new Core(
              new Runs(tenants, keys, planner, admission, runner, ledger, scheduler),
              new Records(tenants, ledger, scheduler),
              keys,
              tenants,
              audit,
              budget,
              sandboxes,
              templates,
              new Inspector(settings, store, levels, this::obstacle, membership),
              member == null ? null : member.relay());
      if (member != null) {
        member.join(
            new Membership.Parts(
                audit,
                tenants,
                admission,
                ledger,
                scheduler,
                core.runs(),
                budget,
                levels,
                catalogue,
                sandboxes,
                templates.builds(),
                options.sizing().queueSize(),
                new Load(
                    1,
                    requireNonNull(pools.guests().get(levels.usual())).usualMib(),
                    0,
                    defaults.cpuPercent())));
      }
      templates.collect();
      parts = undo.handOver();
    }
  }

  private static Store openOwnStore(Home home, Owner owner) throws IOException {
    if (Files.exists(home.lease())) {
      throw new SetupException(
          home.path()
              + " is the home of a fleet's host, and "
              + Setting.STORE_URL.key()
              + " is not set. Set it, or use another home");
    }
    return Store.open(
        home.database(),
        Migrations.CURRENT,
        version -> Backup.beforeMigration(home, owner.workspace(), version));
  }

  private void cancelRunsOfTenant(String tenant) {
    membership.ifPresent(fleet -> fleet.cancelRunsOfTenant(tenant));
    scheduler.cancelRunsOfTenant(tenant);
  }

  private void endWorkWith(Keys keys, Tenants tenants, Gate gate, Defaults defaults) {
    keys.onCancelRuns(
        key -> {
          membership.ifPresent(fleet -> fleet.cancelRunsOfKey(key));
          scheduler.cancelRunsOfKey(key);
          sandboxes.halts().endThoseOfKey(key);
          templates.builds().stopThoseOfKey(key);
        });
    sandboxes
        .halts()
        .onHalt(
            tenant -> {
              cancelRunsOfTenant(tenant);
              templates.builds().stopThoseOfTenant(tenant);
            });
    tenants.onDeleted(
        tenant -> {
          cancelRunsOfTenant(tenant);
          gate.forget(tenant);
          defaults.forget(tenant);
          sandboxes.halts().forget(tenant);
          templates.forget(tenant);
        });
  }

  /** Libraries unpack theirs to /tmp, where it may not run, and where a crash would leave it. */
  static void keepNativeCodeIn(Path workspace) {
    System.setProperty("org.sqlite.tmpdir", workspace.toString());
    System.setProperty("ZstdTempFolder", workspace.toString());
    System.setProperty("io.netty.native.workdir", workspace.toString());
    System.setProperty("com.amazon.corretto.crypto.provider.tmpdir", workspace.toString());
  }

  /** A daemon does this before it takes any call. */
  synchronized void adoptSandboxes(Optional<PortsListener> ports) throws IOException {
    sandboxes.adopt();
    if (ports.isPresent()) {
      parts.own(ports.get().serve(sandboxes.ports(), core.runs().gate().grants(), membership));
    }
  }

  /** Begins a daemon's own work: what was left over, the pool, and the upkeep of the records. */
  synchronized void serve(Vertx vertx, Runnable onChange) throws IOException {
    core.audit().note(Event.ofDaemon("daemon.started", named(Map.of("isolation", description()))));
    core.audit().keepUp(options.auditRetention());
    core.runs().gate().approvals().takeAnswers();
    if (membership.isPresent()) {
      membership.get().serve(vertx, () -> ownObstacle().isEmpty());
    } else {
      core.runs().recover(core.budget());
    }
    parts.own(
        Chore.every(
            Duration.ofSeconds(30), "saving baselines", core.runs().gate().watchers()::save));
    pools.keepFilled(onChange);
    templates.keepUp();
    parts.own(
        Chore.every(
            Duration.ofSeconds(1),
            "saving the ends of runs",
            () -> {
              scheduler.forgetOldOutput();
              onChange.run();
              ledger.saveUnsaved();
            }));
    parts.own(
        Chore.every(
            Duration.ofSeconds(30),
            "expiring runs",
            () -> {
              if (membership.map(member -> member.fleet().isSenior()).orElse(true)) {
                ledger.expire(options.runRetention());
              }
            }));
  }

  /** Why a run would not be taken now. */
  Optional<String> obstacle() {
    return ownObstacle().or(() -> membership.flatMap(Membership::obstacle));
  }

  /** In a fleet, an event of the daemon's own says whose it is. */
  Map<String, String> named(Map<String, String> detail) {
    Map<String, String> all = new HashMap<>(detail);
    membership.ifPresent(member -> all.put("host", member.fleet().name()));
    return all;
  }

  Optional<Membership> membership() {
    return membership;
  }

  private Optional<String> ownObstacle() {
    if (scheduler.isDraining()) {
      return Optional.of("stopping");
    }
    if (!headroom.hasDisk()) {
      return Optional.of("the disk has under " + headroom.leastDiskMib() + " MiB free");
    }
    if (!store.isWritable()) {
      return Optional.of("the database cannot be written");
    }
    return pools.isReady()
        ? Optional.empty()
        : Optional.of("no VM has started yet, or the last one failed to");
  }

  /** Returns only if no lock that every run needs is stuck. */
  void probe() {
    core.runs().status(Caller.ADMIN);
    store.probe();
  }

  public String description() {
    return isolations.description();
  }

  public Runs runs() {
    return core.runs();
  }

  public ByteBudget budget() {
    return core.budget();
  }

  /** As the operator. */
  public LocalCalls calls() {
    return new LocalCalls(core);
  }

  Core core() {
    return core;
  }

  Sandboxes sandboxes() {
    return sandboxes;
  }

  Admission admission() {
    return admission;
  }

  Scheduler scheduler() {
    return scheduler;
  }

  Headroom headroom() {
    return headroom;
  }

  /** Cancels the runs, and destroys every VM but the sandboxes'. */
  @Override
  public synchronized void close() {
    parts.close();
  }
}
