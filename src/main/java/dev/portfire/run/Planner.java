package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.gate.Gate;
import dev.portfire.gate.Permit;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Level;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.tenant.Tenant;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns a tenant's request into a plan that this host can carry out, or refuses it. */
public final class Planner {
  private final Catalogue catalogue;
  private final LimitPolicy policy;
  private final Runner runner;
  private final Runnable requireDisk;
  private final @Nullable Gate gate;
  private final @Nullable Defaults defaults;

  /** {@code requireDisk} throws a refusal when the host's disk is too full for more work. */
  public Planner(Catalogue catalogue, LimitPolicy policy, Runner runner, Runnable requireDisk) {
    this(catalogue, policy, runner, requireDisk, null);
  }

  /** Without a gate, a request that asks anything of it is refused. */
  public Planner(
      Catalogue catalogue,
      LimitPolicy policy,
      Runner runner,
      Runnable requireDisk,
      @Nullable Gate gate) {
    this(catalogue, policy, runner, requireDisk, gate, null);
  }

  public Planner(
      Catalogue catalogue,
      LimitPolicy policy,
      Runner runner,
      Runnable requireDisk,
      @Nullable Gate gate,
      @Nullable Defaults defaults) {
    this.defaults = defaults;
    this.gate = gate;
    this.catalogue = catalogue;
    this.policy = policy;
    this.runner = runner;
    this.requireDisk = requireDisk;
  }

  /** Waits while a shipped template is built, if this is its first use. */
  void supply(String tenant, RunRequest request) {
    catalogue.supply(tenant, Catalogue.nameFor(request.template(), request.language()));
  }

  Plan plan(Tenant tenant, RunRequest request) {
    return plan(tenant, request, Optional.empty());
  }

  /** With that version of its template, if one is given. */
  Plan plan(Tenant tenant, RunRequest request, Optional<Stored.Version> version) {
    Level level = runner.levels().choose(request.isolation(), tenant.minIsolation());
    String asked = Catalogue.nameFor(request.template(), request.language());
    Template template =
        catalogue.of(
            tenant,
            version
                .map(kept -> catalogue.nameOf(tenant.name(), asked, kept.digest()))
                .orElse(asked));
    Plan plan =
        Plan.of(
            request,
            template,
            policy.within(tenant.quota()),
            defaults == null
                ? _ -> null
                : defaults.forRun(
                    tenant, template.name(), requireNonNullElse(request.metadata(), Map.of())),
            level.isolation());
    plan.template().requireAllowed(gate != null && gate.grants().allowsRoot(tenant.name()));
    template.requireOf(level);
    if (gate == null && request.wishes().equals(Gate.Wishes.NONE)) {
      return plan;
    }
    Permit permit =
        gate()
            .permit(tenant.name(), request.wishes(), plan.program().variables().keySet(), request);
    permit.requireOf(level);
    return plan.under(permit);
  }

  Gate gate() {
    if (gate == null) {
      throw new Refusal(ErrorCode.FORBIDDEN, "this engine has no gate");
    }
    return gate;
  }

  Defaults defaults() {
    if (defaults == null) {
      throw new Refusal(ErrorCode.FORBIDDEN, "this engine keeps no default limits");
    }
    return defaults;
  }

  void requireDisk() {
    requireDisk.run();
  }

  /**
   * Puts in place what the plan needs on the disk, and keeps it there until the result is closed.
   */
  Undo provide(Plan plan) {
    try (Undo hold = catalogue.hold(plan.template())) {
      catalogue.provide(plan.template());
      return hold.handOver();
    } catch (IOException e) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE, "cannot copy the tenant's images: " + Text.cause(e), e);
    }
  }
}
