package dev.portfire.build;

import dev.portfire.audit.Audit;
import dev.portfire.gate.Gate;
import dev.portfire.pool.Guests;
import dev.portfire.pool.Spares;
import dev.portfire.pool.WritableGuests;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Versions;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Tenants;
import dev.portfire.vmm.Owner;
import java.time.InstantSource;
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
    InstantSource clock) {}
