package dev.portfire.api;

import dev.portfire.audit.Audit;
import dev.portfire.build.Templates;
import dev.portfire.fleet.Fleet;
import dev.portfire.run.Hosts;
import dev.portfire.run.Records;
import dev.portfire.run.Runs;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Tenants;
import org.jspecify.annotations.Nullable;

/** The doors of the core that the API translates to. */
public record Core(
    Runs runs,
    Records records,
    Keys keys,
    Tenants tenants,
    Audit audit,
    ByteBudget budget,
    @Nullable Sandboxes sandboxes,
    @Nullable Templates templates,
    @Nullable Inspections inspections,
    @Nullable Relay relay) {
  /** Of a single host. */
  public Core(
      Runs runs,
      Records records,
      Keys keys,
      Tenants tenants,
      Audit audit,
      ByteBudget budget,
      @Nullable Sandboxes sandboxes,
      @Nullable Templates templates,
      @Nullable Inspections inspections) {
    this(runs, records, keys, tenants, audit, budget, sandboxes, templates, inspections, null);
  }

  public @Nullable Fleet fleet() {
    return relay == null ? null : relay.fleet();
  }

  Hosts hosts() {
    return new Hosts(fleet(), audit);
  }

  /** Without inspections. */
  public Core(
      Runs runs,
      Records records,
      Keys keys,
      Tenants tenants,
      Audit audit,
      ByteBudget budget,
      @Nullable Sandboxes sandboxes,
      @Nullable Templates templates) {
    this(runs, records, keys, tenants, audit, budget, sandboxes, templates, null);
  }

  /** Without sandboxes or templates. */
  public Core(
      Runs runs, Records records, Keys keys, Tenants tenants, Audit audit, ByteBudget budget) {
    this(runs, records, keys, tenants, audit, budget, null, null);
  }
}
