package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Level;
import dev.portfire.model.Refusal;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.tenant.Tenant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a new sandbox is to be, from its request and what its tenant is allowed. */
record Designs(Sandboxes.Host host, SandboxOptions options, Presences presences, Volumes volumes) {
  Template templateFor(Tenant tenant, SandboxRequest request, Saved.@Nullable Origin origin) {
    if (origin != null) {
      return presences.templateOf(tenant.name(), origin.blueprint());
    }
    String name = requireNonNullElse(request.template(), Catalogue.BASE);
    host.catalogue().supply(tenant.name(), name);
    return host.catalogue().of(tenant, name);
  }

  Blueprint design(
      Tenant tenant,
      Level level,
      SandboxRequest request,
      Template template,
      @Nullable Blueprint saved) {
    boolean granted = host.gate().grants().allowsRoot(tenant.name());
    if (Fields.isTrue(request.root()) && !granted) {
      throw Refusal.of(ErrorCode.FORBIDDEN, "root", "is more than the tenant's grant allows");
    }
    if (Fields.isTrue(request.sudo()) && (!granted || Objects.equals(request.root(), false))) {
      throw Refusal.of(ErrorCode.FORBIDDEN, "sudo", "needs root, and a grant that allows it");
    }
    boolean root =
        requireNonNullElse(
            request.root(),
            granted
                && (Fields.isTrue(request.sudo())
                    || template.traits().needsRoot()
                    || (saved != null && saved.root())));
    template.requireAllowed(root);
    level.requireIf(Fields.isTrue(request.sudo()), Capability.SUDO, "sudo");
    template.requireOf(level);
    level.requireIf(root, Capability.ROOT, "root");
    level.requireIf(
        !requireNonNullElse(request.volumes(), List.of()).isEmpty(), Capability.VOLUMES, "volumes");
    return new Blueprint(
            "",
            "",
            options.resolve(
                requireNonNullElse(request.limits(), SandboxRequest.RequestedSandboxLimits.NONE),
                saved == null ? null : saved.limits(),
                tenant.quota(),
                level),
            root,
            volumes.resolve(tenant.name(), requireNonNullElse(request.volumes(), List.of())),
            host.gate().remember(tenant.name(), request.wishes()),
            "",
            null,
            root && requireNonNullElse(request.sudo(), saved != null && saved.sudo()),
            level.isolation())
        .on(template, saved != null ? saved.lineage() : Ids.next());
  }
}
