package dev.portfire.sandbox;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.audit.Audit;
import dev.portfire.channel.Agent;
import dev.portfire.fleet.Fleet;
import dev.portfire.gate.Gate;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Levels;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.pool.WritableGuests;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Store;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenant;
import dev.portfire.tenant.Tenants;
import java.io.Closeable;
import java.io.IOException;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The core's door for sandboxes that last. */
public final class Sandboxes implements Closeable {

  /**
   * What sandboxes stand on.
   *
   * @param requireDisk throws a refusal when the host's disk is too full for more
   */
  public record Host(
      Catalogue catalogue,
      Map<Isolation, WritableGuests> guestsByLevel,
      Admission admission,
      Gate gate,
      Tenants tenants,
      Keys keys,
      Levels levels,
      Patience patience,
      Runnable requireDisk) {

    /** With one level. */
    public Host(
        Catalogue catalogue,
        WritableGuests guests,
        Admission admission,
        Gate gate,
        Tenants tenants,
        Keys keys,
        Isolation isolation,
        Patience patience,
        Runnable requireDisk) {
      this(
          catalogue,
          Map.of(isolation, guests),
          admission,
          gate,
          tenants,
          keys,
          Levels.only(isolation),
          patience,
          requireDisk);
    }

    /** The usual level. */
    public Isolation isolation() {
      return levels.usual();
    }

    /** Of the usual level. */
    public WritableGuests guests() {
      return requireNonNull(guestsByLevel.get(isolation()));
    }
  }

  private final Host host;
  private final SandboxOptions options;
  private final Placing placing;
  private final Wards wards;
  private final Lives lives;
  private final Presences presences;
  private final Transitions transitions;
  private final Births births;
  private final Upkeep upkeep;
  private final Uses uses;
  private final Volumes volumes;
  private final Snapshots snapshots;
  private final Rebirths rebirths;
  private final Amendments amendments;
  private final Halts halts;
  private final Ports ports;
  private final Launcher launcher;
  private final Cells cells;
  private @Nullable Stewardship stewardship;

  public Sandboxes(
      Host host,
      SandboxOptions options,
      Store store,
      Audit audit,
      Lockers lockers,
      InstantSource clock) {
    this.host = host;
    this.options = options;
    placing = new Placing(host.levels());
    wards =
        new Wards(
            store,
            audit,
            host.tenants(),
            new Registry(store, audit, host.tenants()),
            lockers,
            host.requireDisk(),
            clock,
            new AtomicReference<>(Custody.ALONE));

    lives = new Lives(wards.registry(), wards::custody);
    presences = new Presences(host, lockers, wards::custody);
    volumes = new Volumes(wards, host.guests().blank());
    transitions = new Transitions(wards, lives, presences, volumes, host.gate().grants());
    births = new Births(wards, lives, presences, transitions, volumes, host.keys());
    upkeep = new Upkeep(wards, lives, presences, transitions, volumes);
    uses =
        new Uses(lives, transitions, wards::custody, host.gate().grants(), audit, host.patience());
    snapshots = new Snapshots(wards, lives, transitions);
    rebirths =
        new Rebirths(wards, presences, transitions, births, snapshots, host.catalogue(), options);
    amendments = new Amendments(host.gate(), placing, transitions, options, clock);
    halts = new Halts(wards, lives, transitions, volumes, snapshots);
    ports = new Ports(lives, uses, host.keys());
    launcher = new Launcher(wards, host.gate(), options);
    cells = new Cells(uses, launcher);
  }

  /** Makes them a fleet's, before {@link #adopt}. Their lockers must be a fleet's too. */
  public Stewardship share(Fleet fleet) throws IOException {
    stewardship = new Stewardship(fleet, host, wards, lives, transitions, upkeep, halts, volumes);
    return stewardship;
  }

  /** The root images that sandboxes and snapshots stand on, by their files' names. */
  public static Set<String> rootImages(Store store) {
    Set<String> images = new HashSet<>();
    Registry.forEachLiving(store, row -> images.add(row.blueprint().rootImage()));
    Items.all(store, Snapshots.KIND)
        .forEach(item -> images.add(Snapshots.originOf(item).blueprint().rootImage()));
    return images;
  }

  /**
   * Takes over what the last daemon left. Only the home's daemon calls it, once, before any call.
   */
  public void adopt() throws IOException {
    Set<String> tenants = stewardship == null ? upkeep.adopt() : stewardship.adopt();
    tenants.stream().filter(tenant -> host.tenants().find(tenant).isEmpty()).forEach(halts::forget);
    upkeep.begin();
    if (!tenants.isEmpty()) {
      presences.startPool();
    }
  }

  public SandboxInfo create(Caller caller, SandboxRequest request) {
    caller.require(Scope.RUN);
    Tenant tenant = host.tenants().of(caller);
    Level level = placing.choose(tenant, request);
    if (request.template() != null && request.snapshot() != null) {
      throw Refusal.invalid("snapshot", "cannot be given together with template");
    }
    Saved.Origin origin =
        request.snapshot() == null ? null : snapshots.origin(tenant.name(), request.snapshot());
    Map<String, String> env =
        new LinkedHashMap<>(wards.variablesIn(origin == null ? null : origin.saved().locker()));
    env.putAll(Fields.variables(request.env()));
    Fields.checkCommandLine("env", env, List.of());
    host.gate().permit(tenant.name(), request.wishes(), env.keySet(), request);
    host.gate().screenBirth(tenant.name(), request.wishes(), request);
    var designs = new Designs(host, options, presences, volumes);
    Template template = designs.templateFor(tenant, request, origin);
    Blueprint blueprint =
        designs.design(
            tenant, level, request, template, origin == null ? null : origin.blueprint());
    wards.custody().admit(blueprint);
    var draft =
        new Births.Draft(
            tenant.name(),
            Fields.metadata(request.metadata()),
            blueprint,
            Lifespan.USUAL.changedBy(request.times(), options),
            env,
            Map.of(
                "from",
                origin == null ? blueprint.template() : "snapshot " + origin.saved().locker(),
                "root",
                Boolean.toString(blueprint.root()),
                "sudo",
                Boolean.toString(blueprint.sudo())));
    try (var _ = host.catalogue().hold(template)) {
      SandboxRow row = births.bear(caller, draft, 1, (_, _) -> origin).getFirst();
      presences.startPool();
      return show(row);
    } catch (Refusal refusal) {
      if (refusal.code() == ErrorCode.NO_ROOM) {
        wards.custody().passOn(blueprint);
      }
      throw refusal;
    }
  }

  private SandboxInfo show(SandboxRow row) {
    return row.info(placing.shown(row), List.of());
  }

  private SandboxInfo show(Life life) {
    Presence presence = life.presence();
    return presence == null
        ? show(life.row())
        : life.row()
            .info(
                placing.shown(life.row()),
                presence.passage().denials().first(),
                presence.findings());
  }

  public SandboxInfo get(Caller caller, @Nullable String id) {
    Life life = lives.find(caller, Scope.READ, id);
    Optional.ofNullable(life.presence()).ifPresent(Presence::look);
    return show(life);
  }

  /** As it is recorded, for a caller that may use it. Its guest is not asked. */
  public SandboxInfo standing(Caller caller, String id) {
    Life life = lives.find(caller, Scope.RUN, id);
    uses.approach(life);
    return show(life.row());
  }

  /** The keys that made those that run, by the sandboxes' ids. It is for no caller's eyes. */
  public Map<String, String> makers() {
    Map<String, String> makers =
        new HashMap<>(stewardship == null ? Map.of() : stewardship.makers());
    lives.active().forEach(life -> makers.put(life.id(), life.row().keyId()));
    return makers;
  }

  public SandboxInfo.SandboxList list(Caller caller, SandboxQuery query) {
    caller.require(Scope.READ);
    return wards.registry().list(caller, query, placing);
  }

  /** Of one that is not dead, in its turn. */
  private SandboxInfo change(Caller caller, @Nullable String id, Consumer<Life> change) {
    Life life = lives.find(caller, Scope.RUN, id);
    try (var _ = life.turn()) {
      lives.requireServing();
      lives.locate(life);
      if (life.row().is(SandboxInfo.SandboxState.DEAD)) {
        throw life.row().refusal();
      }
      change.accept(life);
      return show(life);
    }
  }

  public SandboxInfo update(Caller caller, SandboxRequest.SandboxUpdate request) {
    return change(caller, request.id(), life -> amendments.make(caller, life, request));
  }

  public SandboxInfo kill(Caller caller, @Nullable String id) {
    Life life = lives.find(caller, Scope.RUN, id);
    try (var _ = life.nextTurn()) {
      lives.requireServing();
      lives.locate(life);
      transitions.end(life, caller.keyId(), SandboxInfo.StateReason.REQUESTED, null);
      return show(life);
    }
  }

  public SandboxInfo pause(Caller caller, SandboxRequest.PauseRequest request) {
    return change(
        caller,
        request.id(),
        life -> {
          transitions.arrive(life);
          transitions.pause(
              life,
              caller.keyId(),
              SandboxInfo.StateReason.REQUESTED,
              requireNonNullElse(request.memory(), true));
        });
  }

  /** One that is running stays so, and its time is never cut. */
  public SandboxInfo resume(Caller caller, SandboxRequest.ResumeRequest request) {
    return change(
        caller,
        request.id(),
        life -> {
          long ttlMs = life.row().lifespan().withTtl(request.ttlMs(), options).ttlMs();
          if (life.presence() == null) {
            transitions.resume(
                life, caller.keyId(), request.ttlMs(), requireNonNullElse(request.memory(), true));
          } else if (request.ttlMs() != null
              && wards.clock().millis() + ttlMs > life.row().phase().dueAt()) {
            amendments.make(caller, life, SandboxRequest.SandboxUpdate.ofTtl(null, ttlMs));
          }
        });
  }

  /** It keeps its limits, its variables, its volumes and its time. */
  public SandboxInfo reset(Caller caller, SandboxRequest.ResetRequest request) {
    return change(caller, request.id(), life -> rebirths.reset(caller, life, request));
  }

  public SandboxInfo.SandboxList fork(Caller caller, SandboxRequest.ForkRequest request) {
    Life life = lives.find(caller, Scope.RUN, request.id());
    return new SandboxInfo.SandboxList(
        rebirths.fork(caller, life, request).stream().map(this::show).toList(), null);
  }

  /** It neither wakes a sandbox nor keeps it awake. */
  public SandboxInfo.SandboxUsage usage(Caller caller, @Nullable String id) {
    Life life = lives.find(caller, Scope.READ, id);
    try (var _ = transitions.turn(life)) {
      Agent agent = transitions.reach(life).agent();
      try (var _ = agent.channel().within(host.patience().answer(), "answer")) {
        Agent.Consumption used = agent.usage();
        return new SandboxInfo.SandboxUsage(
            used.cpu().toMillis(),
            used.memoryBytes(),
            used.cacheBytes(),
            used.diskBytes(),
            used.freeDiskBytes());
      } catch (IOException e) {
        transitions.reach(life);
        throw new Refusal(
            ErrorCode.VM_UNAVAILABLE, "the sandbox did not answer: " + Text.cause(e), e);
      }
    }
  }

  public SandboxInfo.StorageKeyRotation rotateKey(Caller caller) {
    return wards.rotateKey(caller);
  }

  /** Refuses more than the tenant's quota of disk, once the transaction has counted it. */
  public void requireDisk(Handle transaction, String tenant, long moreBytes) {
    wards.registry().requireDisk(transaction, tenant, moreBytes, moreBytes);
  }

  public SandboxOptions options() {
    return options;
  }

  public long running() {
    return lives.active().stream().filter(life -> life.presence() != null).count();
  }

  public long warm() {
    return host.guests().warm();
  }

  public Processes processes() {
    return new Processes(uses, launcher, placing);
  }

  public SandboxFiles files() {
    return new SandboxFiles(uses);
  }

  public Entries entries() {
    return new Entries(uses);
  }

  public Cells cells() {
    return cells;
  }

  public Archives archives() {
    return new Archives(uses);
  }

  public Volumes volumes() {
    return volumes;
  }

  public Snapshots snapshots() {
    return snapshots;
  }

  public Halts halts() {
    return halts;
  }

  public Ports ports() {
    return ports;
  }

  /** Ends every call. The sandboxes go on. */
  @Override
  public void close() {
    Optional.ofNullable(stewardship).ifPresent(Stewardship::close);
    upkeep.close();
  }
}
