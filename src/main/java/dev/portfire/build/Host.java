package dev.portfire.build;

import static java.util.Objects.requireNonNull;

import dev.portfire.audit.Audit;
import dev.portfire.gate.Gate;
import dev.portfire.model.Capability;
import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Levels;
import dev.portfire.pool.Guests;
import dev.portfire.pool.Spares;
import dev.portfire.pool.WritableGuests;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Versions;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Tenant;
import dev.portfire.tenant.Tenants;
import dev.portfire.vmm.Owner;
import java.time.InstantSource;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * What builds stand on.
 *
 * @param requireDisk throws a refusal when the host's disk is too full for more
 * @param sandboxImages the names of the root images that sandboxes and their snapshots stand on
 */
public record Host(
    Catalogue catalogue,
    Versions versions,
    Levels levels,
    Map<Isolation, Guests> guestsByLevel,
    Map<Isolation, WritableGuests> writableByLevel,
    Spares spares,
    Admission admission,
    Gate gate,
    Tenants tenants,
    Audit audit,
    Owner owner,
    Runnable requireDisk,
    Versions.Quota quota,
    Supplier<Set<String>> sandboxImages,
    InstantSource clock) {

  /** With one level. */
  public Host(
      Catalogue catalogue,
      Versions versions,
      Guests guests,
      WritableGuests writable,
      Spares spares,
      Admission admission,
      Gate gate,
      Tenants tenants,
      Audit audit,
      Owner owner,
      Runnable requireDisk,
      Versions.Quota quota,
      Supplier<Set<String>> sandboxImages,
      InstantSource clock) {
    this(
        catalogue,
        versions,
        Levels.only(guests.isolation()),
        Map.of(guests.isolation(), guests),
        Map.of(guests.isolation(), writable),
        spares,
        admission,
        gate,
        tenants,
        audit,
        owner,
        requireDisk,
        quota,
        sandboxImages,
        clock);
  }

  /** The level that has snapshots, if any has. */
  private Isolation saving() {
    return levels.offered().stream()
        .filter(level -> level.has(Capability.SAVING))
        .map(Level::isolation)
        .findFirst()
        .orElse(levels.usual());
  }

  public Guests guests() {
    return requireNonNull(guestsByLevel.get(saving()));
  }

  public WritableGuests writable() {
    return requireNonNull(writableByLevel.get(saving()));
  }

  /** Those that the tenant's runs get if they ask for none. */
  Guests guestsFor(Tenant tenant) {
    return requireNonNull(
        guestsByLevel.get(levels.choose(null, tenant.minIsolation()).isolation()));
  }

  WritableGuests buildersFor(Tenant tenant) {
    return requireNonNull(
        writableByLevel.get(
            levels.able(Capability.BUILDS, tenant.minIsolation(), "RUN").isolation()));
  }
}
