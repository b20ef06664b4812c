package dev.portfire.gate;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.watch.Measures;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tenants' named policies. */
public final class Policies {
  private static final String KIND = "policy";

  /** Every tenant has it, until it stores its own of that name. */
  private static final Policy PYPI =
      new Policy(
          null,
          "pypi",
          new Network(List.of("pypi.org:443", "files.pythonhosted.org:443"), null, null, null),
          null,
          null,
          null);

  private final Shelf shelf;
  private final Grants grants;
  private final Secrets secrets;
  private final Tools tools;

  Policies(Shelf shelf, Grants grants, Secrets secrets, Tools tools) {
    this.shelf = shelf;
    this.grants = grants;
    this.secrets = secrets;
    this.tools = tools;
  }

  public Policy put(Caller caller, Policy request) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, request.tenant());
    String name = Shelf.checkName(request.name());
    var policy =
        new Policy(
            tenant,
            name,
            request.network(),
            request.secrets(),
            request.tools(),
            request.approval(),
            request.watch());
    Measures.USUAL.and("watch.", policy.watch());
    var _ = Screening.of(policy.watch());
    layerOf(policy).requireWithin(grants.of(tenant).layer());
    Names.findAll("secrets", policy.secrets(), each -> secrets.find(tenant, each));
    tools.findAll(tenant, policy.tools());
    shelf.put(caller, tenant, KIND, name, policy, Map.of());
    return policy;
  }

  static Layer layerOf(Policy policy) {
    return Layer.ceiling("the policy " + policy.name(), policy.network());
  }

  Optional<Policy> find(String tenant, String name) {
    return shelf.find(tenant, KIND, name, Policy.class).or(() -> shipped(name));
  }

  private static Optional<Policy> shipped(String name) {
    return Optional.of(PYPI).filter(_ -> Shelf.keyOf(name).equals(PYPI.name()));
  }

  Policy forRun(String tenant, String name) {
    return find(tenant, name)
        .orElseThrow(() -> Refusal.invalid("policy", "there is none named " + Text.quote(name)));
  }

  public Trial.Ruling check(Caller caller, Trial trial) {
    String tenant = shelf.tenantFor(caller, Scope.READ, trial.tenant());
    if ((trial.policy() == null) == (trial.network() == null)) {
      throw Refusal.invalid(
          "policy", "is required, unless there is network, and cannot be given together with that");
    }
    Reach reach = grants.of(tenant);
    Policy stored = trial.policy() == null ? null : forRun(tenant, trial.policy());
    return trial.under(
        reach,
        stored != null ? layerOf(stored) : Layer.ceiling("this policy", trial.network()),
        Stream.of(reach.grant().approval(), stored == null ? null : stored.approval())
            .anyMatch(Boolean.TRUE::equals));
  }

  public Policy get(Caller caller, Named named) {
    String tenant = shelf.tenantFor(caller, Scope.READ, named.tenant());
    String name = Refusal.required("name", named.name());
    return find(tenant, name).orElseThrow(() -> Refusal.notFound(KIND, name));
  }

  public Policy.PolicyList list(Caller caller, @Nullable String tenant, ByteBudget.Share memory) {
    return new Policy.PolicyList(
        shelf.list(shelf.tenantFor(caller, Scope.READ, tenant), KIND, Policy.class, memory));
  }

  public Policy delete(Caller caller, Named named) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, named.tenant());
    Policy policy = shelf.get(tenant, KIND, named.name(), Policy.class);
    shelf.delete(caller, tenant, KIND, requireNonNull(policy.name()));
    return policy;
  }
}
