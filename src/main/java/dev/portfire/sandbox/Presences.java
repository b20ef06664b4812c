package dev.portfire.sandbox;

import static java.util.Objects.requireNonNull;

import dev.portfire.channel.Agent;
import dev.portfire.channel.GuestError;
import dev.portfire.gate.Passage;
import dev.portfire.gate.Permit;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Timing;
import dev.portfire.model.Undo;
import dev.portfire.pool.Fitting;
import dev.portfire.pool.Guest;
import dev.portfire.pool.Start;
import dev.portfire.pool.WritableGuests;
import dev.portfire.storage.Locker;
import dev.portfire.storage.Lockers;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Reservation;
import dev.portfire.tenant.Tenant;
import dev.portfire.vmm.Drives;
import dev.portfire.vmm.Helper;
import dev.portfire.vmm.LastingVm;
import dev.portfire.vmm.Machine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Finds room for sandboxes' VMs, starts them, and saves them. */
final class Presences {
  private static final Logger LOG = Logger.getLogger(Presences.class.getName());

  /** What all its streams can hold of the daemon's heap. */
  private static final long STREAMS_MIB = 32;

  /** A locker's labels: what its memory was saved by, and on. */
  static final String VMM = "vmm";

  static final String PROCESSOR = "processor";

  private record Started(Guest guest, Presence.Arrival arrival) {}

  private final Sandboxes.Host host;
  private final Lockers lockers;
  private boolean pooling;

  private final Supplier<Custody> custody;

  Presences(Sandboxes.Host host, Lockers lockers, Supplier<Custody> custody) {
    this.custody = custody;
    this.host = host;
    this.lockers = lockers;
  }

  /** A host that never has a sandbox keeps no pool for them. */
  synchronized void startPool() {
    long poolMib = host.guests().poolMib();
    if (!pooling && poolMib > 0) {
      try {
        var _ = host.admission().reserve(null, new Reservation(poolMib, 0, 0, 0), false);
      } catch (Refusal noRoomYet) {
        return;
      }
      pooling = true;
      host.guests().keepFilled();
    }
  }

  Level levelOf(SandboxRow row) {
    return new Placing(host.levels()).of(row.blueprint());
  }

  private WritableGuests guestsOf(SandboxRow row) {
    return requireNonNull(host.guestsByLevel().get(levelOf(row).isolation()));
  }

  Permit permit(SandboxRow row) {
    Permit permit = host.gate().renew(row.tenant(), row.blueprint().wishes());
    permit.requireOf(levelOf(row));
    return permit;
  }

  private Reservation needsOf(SandboxRow row, Permit permit) {
    SandboxInfo.SandboxLimits limits = row.blueprint().limits();
    return new Reservation(
        guestsOf(row).hostMib(limits.shape()),
        STREAMS_MIB + permit.heapMib(),
        limits.memoryMib(),
        guestsOf(row).keeper().stagingMib(limits.shape()));
  }

  Undo reserve(SandboxRow row, Permit permit, boolean forced) {
    var room = new Undo();
    room.own(host.admission().reserve(row.tenant(), needsOf(row, permit), forced));
    return room;
  }

  /**
   * For a VM that will take the place of a running one, or of a moving one. The host must have room
   * for both, and the quota for one.
   */
  Undo reserveSuccessor(SandboxRow row, Permit permit) {
    try (var _ = host.admission().reserve(null, needsOf(row, permit), false)) {
      return reserve(row, permit, true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void reroute(SandboxRow row, Presence presence, Runnable record) {
    Permit permit = permit(row);
    try (var undo = new Undo()) {
      long more = permit.heapMib() - presence.gateMib();
      undo.own(
          host.admission().reserve(null, new Reservation(0, Math.max(0, more), 0, 0), more <= 0));
      record.run();
      presence.reroute(permit, permit.open(row.subject(row.keyId())), undo.handOver());
    }
  }

  Template templateOf(String tenant, Blueprint blueprint) {
    return blueprint.standingOn(host.catalogue().of(ownerOf(tenant), Catalogue.BASE));
  }

  /** What its template's name stands for today. */
  Template presentTemplateOf(SandboxRow row) {
    return host.catalogue().of(ownerOf(row.tenant()), row.blueprint().template());
  }

  private Tenant ownerOf(String tenant) {
    return host.tenants().visible(Caller.ADMIN, tenant);
  }

  /**
   * A VM that is kept, and that no row names yet. The room passes to it.
   *
   * @param beforeMounting frees its volumes, if another VM has them
   */
  Presence start(
      SandboxRow row,
      Permit permit,
      Saved.@Nullable Origin origin,
      Undo room,
      Timing timing,
      Runnable beforeMounting) {
    Isolation minimum = ownerOf(row.tenant()).minIsolation();
    if (minimum != null && !levelOf(row).isolation().isAtLeast(minimum)) {
      throw new Refusal(
          ErrorCode.ISOLATION_UNAVAILABLE,
          "the sandbox has less isolation than the tenant's minimum, which is now "
              + minimum.word());
    }
    // A pooled VM may have hung. Nothing has run in it, so another can take its place.
    for (boolean mayRetry = origin == null && row.blueprint().mounts().isEmpty();
        ;
        mayRetry = false) {
      try (var undo = new Undo()) {
        Passage passage = permit.open(row.subject(row.keyId()));
        undo.own(passage::close);
        passage.variables(Map.of()); // a secret that cannot be read shows before there is a VM
        Drives drives = drivesOf(row);
        Started started = obtain(row, drives, origin, room, timing);
        var held = new Undo();
        Presence presence =
            undo.own(
                new Presence(
                    started.guest().lasting(),
                    started.guest().agent(),
                    row,
                    started.arrival(),
                    permit,
                    passage,
                    held,
                    host.patience()));
        if (!started.arrival().frozen()) {
          beforeMounting.run();
          mount(presence.agent(), row.blueprint(), drives);
          presence.connect();
        }
        presence.keep();
        held.own(room.handOver());
        return undo.keep(presence);
      } catch (IOException e) {
        LOG.warning("sandbox " + row.id() + " got no working VM: " + Text.cause(e));
        if (!mayRetry) {
          throw new Refusal(
              ErrorCode.VM_UNAVAILABLE,
              "no VM could be started: "
                  + Text.cause(e)
                  + (origin != null && origin.saved().withMemory()
                      ? ". A paused sandbox can also resume with memory: false"
                      : ""),
              e);
        }
      }
    }
  }

  private Drives drivesOf(SandboxRow row) throws IOException {
    Blueprint blueprint = row.blueprint();
    List<Drives.Attached> volumes = new ArrayList<>();
    for (Blueprint.Mount mount : blueprint.mounts()) {
      if (mount.writable()) {
        custody.get().beginWriting(row, mount);
      }
      volumes.add(
          new Drives.Attached(lockers.open(mount.volumeId()).volumeFile(), mount.writable()));
    }
    return new Drives(blueprint.limits().diskMib() << 20, volumes);
  }

  private void mount(Agent agent, Blueprint blueprint, Drives drives) throws IOException {
    for (int i = 0; i < blueprint.mounts().size(); i++) {
      Blueprint.Mount mount = blueprint.mounts().get(i);
      try (var _ = agent.channel().within(host.patience().boot(), "mount a volume")) {
        agent
            .disks()
            .mount(
                drives.deviceOf(drives.volumes().get(i)),
                lockers.open(mount.volumeId()).volumeKey(),
                mount.path(),
                mount.bytes(),
                mount.writable());
      } catch (GuestError e) {
        throw Errnos.refusal(e, "mount the volume " + mount.name() + " on", mount.path());
      }
    }
  }

  private Started obtain(
      SandboxRow row, Drives drives, Saved.@Nullable Origin origin, Undo room, Timing timing)
      throws IOException {
    Template template = templateOf(row.tenant(), row.blueprint());
    host.catalogue().provide(template);
    Fitting fitting = row.blueprint().limits().fitting();
    if (origin == null) {
      Guest guest = guestsOf(row).lease(template, fitting, drives);
      return new Started(guest, new Presence.Arrival(guest.start(), false, null));
    }
    Locker locker = lockers.open(origin.saved().locker());
    String objection = null;
    if (origin.saved().withMemory()) {
      custody.get().preferProcessor(row, locker.label(PROCESSOR));
      objection =
          locker.label(PROCESSOR).equals(WritableGuests.processor())
              ? origin.blueprint().objection(row.blueprint()).orElse(null)
              : "it was saved on another kind of processor";
      if (objection == null) {
        try (var staged = new Undo()) {
          long stagingMib = guestsOf(row).keeper().stagingMib(fitting.shape());
          if (stagingMib > 0) {
            staged.own(host.admission().reserve(null, new Reservation(stagingMib, 0, 0, 0), false));
          }
          Guest guest = guestsOf(row).load(template, fitting, drives, locker.asImage(timing));
          room.own(staged.handOver());
          return new Started(guest, new Presence.Arrival(Start.RESTORED, true, null));
        } catch (IOException e) {
          // Under the VMM that saved it, a failure may pass, and is no reason to give up its
          // processes.
          if (e instanceof Helper.Failure
              || locker.label(VMM).equals(guestsOf(row).keeper().fingerprint())) {
            throw e;
          }
          LOG.info("sandbox " + row.id() + " boots from its disk: " + Text.cause(e));
          objection = "another version of the VMM saved it, and this one cannot load it";
        }
      }
    }
    return new Started(
        guestsOf(row).boot(template, fitting, drives, locker.asImage(timing)),
        new Presence.Arrival(
            Start.BOOTED,
            false,
            "it started from its files, without its processes"
                + (objection == null ? "" : ". Its memory is of no use: " + objection)));
  }

  /** Into a loose locker, which the undo destroys. The VM is left stopped. */
  Locker save(SandboxRow row, Presence presence, boolean withMemory, Undo undo, Timing timing)
      throws IOException {
    Locker locker = lockers.make(undo);
    locker.label(VMM, guestsOf(row).keeper().fingerprint());
    locker.label(PROCESSOR, WritableGuests.processor());
    presence.capture(locker.asImage(timing), withMemory);
    return locker;
  }

  /**
   * By the sandboxes' ids, those of their VMs that are still on record. All others that were kept
   * are destroyed.
   */
  Map<String, Presence> inherit(List<SandboxRow> running) throws IOException {
    Map<String, Machine> wanted = new HashMap<>();
    running.stream()
        .filter(this::canGoOn)
        .forEach(
            row ->
                wanted.put(
                    requireNonNull(row.phase().vmId()),
                    host.guests()
                        .machine(
                            host.catalogue().base().withRoot(row.blueprint().rootImage()),
                            row.blueprint().limits().shape())));
    Map<String, LastingVm> found = new HashMap<>();
    for (WritableGuests guests : host.guestsByLevel().values()) {
      found.putAll(guests.keeper().inherit(wanted));
    }
    Map<String, Presence> presences = new HashMap<>();
    for (SandboxRow row : running) {
      LastingVm vm = found.get(row.phase().vmId());
      if (vm != null) {
        Permit permit = permit(row);
        presences.put(
            row.id(),
            new Presence(
                vm,
                null,
                row,
                new Presence.Arrival(row.phase().start(), true, null),
                permit,
                permit.open(row.subject(row.keyId())),
                reserve(row, permit, true),
                host.patience()));
      }
    }
    return presences;
  }

  /** Its level may be gone, or unable to do what its grant or its policy asks now. */
  private boolean canGoOn(SandboxRow row) {
    try {
      permit(row);
      return true;
    } catch (Refusal refusal) {
      if (refusal.code() != ErrorCode.ISOLATION_UNAVAILABLE) {
        throw refusal;
      }
      LOG.warning("sandbox " + row.id() + " cannot go on: " + refusal.getMessage());
      return false;
    }
  }
}
