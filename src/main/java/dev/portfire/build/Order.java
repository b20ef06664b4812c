package dev.portfire.build;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.gate.Gate;
import dev.portfire.gate.Permit;
import dev.portfire.gate.Subject;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.pool.Fitting;
import dev.portfire.sandbox.Fields;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Reference;
import dev.portfire.template.Shipped;
import dev.portfire.template.Version;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A request for a build that has passed every check.
 *
 * @param tenant whose grant, quota and cache it uses
 * @param recipe the shipped one that it is made by, or empty
 */
record Order(
    BuildRequest request,
    Caller caller,
    Tenant tenant,
    Reference name,
    boolean isShared,
    String recipe,
    @Nullable Stages stages,
    Declaration.Asked declaration,
    Fitting fitting,
    Permit permit,
    Subject subject) {

  /** What an approver is shown: not the credentials. */
  private record Question(
      String template, @Nullable String dockerfile, @Nullable Map<String, String> buildArgs) {}

  static Order of(Caller caller, BuildRequest request, Host host, BuildOptions options) {
    caller.require(Scope.TEMPLATES);
    Tenant tenant =
        host.tenants().visible(caller, requireNonNullElse(request.tenant(), caller.tenant()));
    Reference asked = Reference.parse("name", Refusal.required("name", request.name()));
    String recipe = recipeOf(request, asked);
    Reference name = recipe.isEmpty() ? asked : new Reference(recipe, asked.tag(), "");
    if (name.name().matches(Catalogue.BASE + "|scratch") || !asked.digest().isEmpty()) {
      throw Refusal.invalid("name", "cannot be base or scratch, or have a digest");
    }
    boolean shared =
        requireNonNullElse(request.shared(), !recipe.isEmpty() && request.tenant() == null);
    if (shared || !recipe.isEmpty()) {
      caller.require(Scope.ADMIN);
    }
    if (shared && request.tenant() != null) {
      throw Refusal.invalid("tenant", "cannot be given together with shared");
    }
    checkLogins(requireNonNullElse(request.credentials(), List.of()));
    var declaration =
        new Declaration.Asked(request.languages(), request.warmUp(), request.poolSize());
    declaration.over(Declaration.NONE);
    return new Order(
        request,
        caller,
        tenant,
        name,
        shared,
        recipe,
        stagesOf(request),
        declaration,
        options.fitting(request.limits(), tenant.quota()),
        permitOf(request, name, tenant, host.gate()),
        new Subject(tenant.name(), caller.keyId(), Ids.next()));
  }

  private static String recipeOf(BuildRequest request, Reference name) {
    if (request.dockerfile() != null && (request.from() != null || request.archive() != null)) {
      throw Refusal.invalid("dockerfile", "cannot be given together with from or archive");
    }
    if (request.dockerfile() != null || request.from() != null || request.archive() != null) {
      return "";
    }
    return Shipped.find(name.name())
        .orElseThrow(
            () ->
                Refusal.invalid(
                    "from",
                    "is required, unless there is archive or dockerfile. "
                        + Text.quote(name.name())
                        + " is none of the shipped recipes, "
                        + Shipped.NAMES));
  }

  private static @Nullable Stages stagesOf(BuildRequest request) {
    if (request.dockerfile() != null) {
      Map<String, String> arguments = requireNonNullElse(request.buildArgs(), Map.of());
      Fields.checkCommandLine("build_args", arguments, List.of());
      return new Stages(request.dockerfile(), arguments, requireNonNullElse(request.target(), ""));
    }
    if (Stream.of(
            request.context(),
            request.buildArgs(),
            request.target(),
            request.policy(),
            request.network(),
            request.secrets())
        .anyMatch(Objects::nonNull)) {
      throw Refusal.invalid(
          "dockerfile", "is required with context, build_args, target, policy, network or secrets");
    }
    return null;
  }

  private static void checkLogins(List<BuildRequest.RegistryLogin> logins) {
    for (int i = 0; i < logins.size(); i++) {
      String field = "credentials[" + i + "].";
      Refusal.required(field + "registry", logins.get(i).registry());
      Refusal.required(field + "username", logins.get(i).username());
      Refusal.required(field + "password", logins.get(i).password());
    }
  }

  private static Permit permitOf(BuildRequest request, Reference name, Tenant tenant, Gate gate) {
    if (request.dockerfile() == null) {
      return Permit.NONE;
    }
    return gate.permit(
        tenant.name(),
        new Gate.Wishes(
            request.policy(),
            request.network() == null && request.policy() == null
                ? gate.allGranted(tenant.name())
                : request.network(),
            request.secrets(),
            null,
            null,
            null),
        Set.of(),
        new Question(name.toString(), request.dockerfile(), request.buildArgs()));
  }

  String owner() {
    return isShared ? Version.EVERYONE : tenant.name();
  }

  boolean usesCache() {
    return !Objects.equals(request.noCache(), true);
  }

  /** For the audit log, which holds no code. */
  Map<String, String> source() {
    if (request.dockerfile() != null) {
      return Map.of("dockerfile_sha256", Digests.of(request.dockerfile()));
    }
    return Map.of(
        "from",
        request.archive() != null
            ? "an archive"
            : Text.printable(requireNonNullElse(request.from(), "a shipped recipe"), 300));
  }
}
