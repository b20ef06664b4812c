package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.audit.Audit;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.store.Store;
import dev.portfire.tenant.Tenants;
import dev.portfire.watch.Measures;
import dev.portfire.watch.Receipts;
import dev.portfire.watch.Watch;
import dev.portfire.watch.Watchers;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The gate's door: what tenants have stored in it, and permits for their runs. */
public final class Gate {
  /** In the home. Stored secrets can't be read without the first. */
  public static final List<String> FILES = List.of("secrets.key", "receipts.key", "gate-ca.pem");

  /**
   * The fields of a run's request that concern the gate.
   *
   * @param policyWatch what its policy demanded at first, which holds if that is deleted
   */
  public record Wishes(
      @Nullable String policy,
      @Nullable Network network,
      @Nullable List<String> secrets,
      @Nullable List<String> tools,
      @Nullable Boolean approval,
      @Nullable Long approvalWaitMs,
      @Nullable Watch watch,
      @Nullable Watch policyWatch) {
    public static final Wishes NONE = new Wishes(null, null, null, null, null, null);

    /** With no watch. */
    public Wishes(
        @Nullable String policy,
        @Nullable Network network,
        @Nullable List<String> secrets,
        @Nullable List<String> tools,
        @Nullable Boolean approval,
        @Nullable Long approvalWaitMs) {
      this(policy, network, secrets, tools, approval, approvalWaitMs, null, null);
    }

    public Wishes with(Network rules) {
      return new Wishes(
          policy, rules, secrets, tools, approval, approvalWaitMs, watch, policyWatch);
    }

    /** Equal where processes are confined alike. Empty for the default profile alone. */
    public List<String> confinement() {
      return Stream.of(watch, policyWatch)
          .filter(each -> each != null && (each.profile() != null || each.paths() != null))
          .map(each -> each.profile() + " " + each.paths())
          .toList();
    }
  }

  private final Shelf shelf;
  private final Grants grants;
  private final Secrets secrets;
  private final Policies policies;
  private final Webhooks webhooks;
  private final Services services;

  public Gate(
      GateOptions options,
      Path home,
      Store store,
      Audit audit,
      Tenants tenants,
      InstantSource clock)
      throws IOException {
    var sealer = new Sealer(home.resolve(FILES.getFirst()));
    var sources = new Sources(options, sealer);
    shelf = new Shelf(store, audit, tenants);
    grants = new Grants(shelf, options);
    secrets = new Secrets(shelf, sources);
    var tools = new Tools(shelf, grants, secrets);
    policies = new Policies(shelf, grants, secrets, tools);
    webhooks = new Webhooks(shelf, grants, sealer, audit, clock);
    services =
        new Services(
            options,
            audit,
            new Tally(),
            new Authority(home.resolve(FILES.getLast())),
            sources,
            tools,
            new Approvals(store, audit, tenants, clock, webhooks),
            webhooks,
            new Watchers(store, home.resolve(FILES.get(1)), clock));
  }

  /**
   * Refuses whatever is malformed, unknown, or more than the tenant may have.
   *
   * @param variables the names that the request itself sets
   * @param request is shown to whoever must approve the run
   */
  public Permit permit(String tenant, Wishes wishes, Set<String> variables, Record request) {
    Reach reach = grants.of(tenant);
    Policy policy = wishes.policy() == null ? null : policies.forRun(tenant, wishes.policy());
    List<Secret> given =
        Names.findAll(
            "secrets",
            Names.narrow("secrets", wishes.secrets(), policy, Policy::secrets),
            name -> secrets.find(tenant, name));
    for (Secret secret : given) {
      if (variables.contains(secret.name())) {
        throw Refusal.invalid("env", "it sets the variable of " + secret);
      }
    }
    long longest = services.options().approvalWait().toMillis();
    return new Terms(
        services,
        reach,
        egressOf(reach, policy, wishes.network()),
        given,
        tools().findAll(tenant, Names.narrow("tools", wishes.tools(), policy, Policy::tools)),
        toApprove(reach, policy, wishes, request),
        Duration.ofMillis(
            Refusal.within("approval_wait_ms", wishes.approvalWaitMs(), longest, 1, longest)),
        measuresOf(reach, policy, wishes),
        new Terms.Origins(reach.grant(), policy, wishes));
  }

  /** A key that cannot be read shows before anything runs. */
  private Measures measuresOf(Reach reach, @Nullable Policy policy, Wishes wishes) {
    Measures measures =
        reach
            .measures()
            .and("watch.", policy == null ? null : policy.watch())
            .and("", wishes.watch());
    if (measures.receipt()) {
      watchers().receipts().key();
    }
    return measures;
  }

  /** For a sandbox, which may outlive its policy. */
  public Wishes remember(String tenant, Wishes wishes) {
    return new Wishes(
        wishes.policy(),
        wishes.network(),
        wishes.secrets(),
        wishes.tools(),
        wishes.approval(),
        wishes.approvalWaitMs(),
        wishes.watch(),
        wishes.policy() == null ? null : policies.forRun(tenant, wishes.policy()).watch());
  }

  /** A sandbox's birth waits for nobody, so what the screen would ask about is refused. */
  public void screenBirth(String tenant, Wishes wishes, Record request) {
    for (Screening screen : screensOf(grants.of(tenant), presentPolicy(tenant, wishes))) {
      Optional<String> why = screen.check(GateJson.tree(request));
      if (why.isPresent()) {
        throw new Refusal(
            ErrorCode.FORBIDDEN,
            "that needs an approval, so give it to a process and not to the sandbox: " + why.get());
      }
    }
  }

  private static List<Screening> screensOf(Reach reach, @Nullable Policy policy) {
    return Stream.concat(
            reach.screening().stream(),
            Screening.of(policy == null ? null : policy.watch()).stream())
        .toList();
  }

  private static @Nullable JsonNode toApprove(
      Reach reach, @Nullable Policy policy, Wishes wishes, Record request) {
    List<Screening> screens = screensOf(reach, policy);
    boolean always =
        Stream.of(
                reach.grant().approval(),
                policy == null ? null : policy.approval(),
                wishes.approval())
            .anyMatch(Boolean.TRUE::equals);
    if (!always && screens.isEmpty()) {
      return null;
    }
    var tree = (ObjectNode) GateJson.tree(request);
    List<String> found = screens.stream().flatMap(screen -> screen.check(tree).stream()).toList();
    found.stream().findFirst().ifPresent(why -> tree.put("screen", why));
    return always || !found.isEmpty() ? GateJson.readable(tree) : null;
  }

  /**
   * For wishes that were permitted once. It refuses nothing: what is no longer allowed, or no
   * longer there, is left out.
   */
  public Permit renew(String tenant, Wishes wishes) {
    Reach reach = grants.of(tenant);
    Policy policy = presentPolicy(tenant, wishes);
    List<Layer> layers = new ArrayList<>(List.of(reach.layer()));
    if (policy != null) {
      layers.add(Policies.layerOf(policy).withDefaultLimits());
    }
    if (wishes.network() != null) {
      layers.add(
          policy == null
              ? Layer.ceiling("this sandbox", wishes.network())
              : Layer.of("this sandbox", wishes.network()));
    }
    return new Terms(
        services,
        reach,
        layers.size() == 1 ? Egress.NONE : new Egress(layers),
        Names.stillAllowed(wishes.secrets(), policy, Policy::secrets)
            .flatMap(name -> secrets.find(tenant, name).stream())
            .distinct()
            .toList(),
        Names.stillAllowed(wishes.tools(), policy, Policy::tools)
            .flatMap(name -> toolIfAny(tenant, name))
            .distinct()
            .toList(),
        null,
        waitOf(wishes),
        measuresOf(reach, policy, wishes),
        new Terms.Origins(reach.grant(), policy, wishes));
  }

  private Stream<Tool> toolIfAny(String tenant, String name) {
    try {
      return tools().findAll(tenant, List.of(name)).stream();
    } catch (Refusal refusal) {
      if (refusal.code().isRetryable()) {
        throw refusal;
      }
      return Stream.empty();
    }
  }

  /** One that has been deleted allows nothing. */
  private @Nullable Policy presentPolicy(String tenant, Wishes wishes) {
    return wishes.policy() == null
        ? null
        : policies
            .find(tenant, wishes.policy())
            .orElse(
                new Policy(tenant, wishes.policy(), null, null, null, null, wishes.policyWatch()));
  }

  private Duration waitOf(Wishes wishes) {
    return Duration.ofMillis(
        Math.min(
            services.options().approvalWait().toMillis(),
            requireNonNullElse(wishes.approvalWaitMs(), Long.MAX_VALUE)));
  }

  /**
   * Waits for the approval of a sandbox's process, if that needs one now. It throws a refusal at a
   * no, and returns false if the wait was abandoned.
   */
  public boolean approve(
      Subject sandbox, Wishes wishes, Record request, BooleanSupplier abandoned) {
    Reach reach = grants.of(sandbox.tenant());
    JsonNode question = toApprove(reach, presentPolicy(sandbox.tenant(), wishes), wishes, request);
    var left = new AtomicBoolean();
    if (question != null) {
      try (Passage passage =
          new Terms(
                  services,
                  reach,
                  Egress.NONE,
                  List.of(),
                  List.of(),
                  question,
                  waitOf(wishes),
                  Measures.USUAL,
                  new Terms.Origins(reach.grant(), null, wishes))
              .open(sandbox)) {
        passage.approveRun(
            () -> {
              left.compareAndSet(false, abandoned.getAsBoolean());
              return left.get();
            });
      }
    }
    return !left.get();
  }

  /** A grant only says what may be asked for. A run that asks for nothing gets nothing. */
  private static Egress egressOf(Reach reach, @Nullable Policy policy, @Nullable Network inline) {
    if (policy == null && inline == null) {
      return Egress.NONE;
    }
    List<Layer> layers = new ArrayList<>(List.of(reach.layer()));
    if (policy != null) {
      layers.add(Policies.layerOf(policy));
      layers.getLast().requireWithin(reach.layer());
    }
    if (inline != null) {
      Layer own = policy == null ? Layer.ceiling("this run", inline) : Layer.of("this run", inline);
      if (policy != null) {
        own.requireWithin(layers.getLast().withDefaultLimits());
      }
      own.requireWithin(reach.layer());
      layers.add(own);
    }
    return new Egress(layers);
  }

  /** For the host's own downloads on a tenant's behalf. The caller closes it. */
  public Fetcher fetcher(String tenant) {
    return new Fetcher(grants.of(tenant), services.options().patience());
  }

  /** Rules that ask for all that the tenant's grant allows. */
  public Network allGranted(String tenant) {
    Network granted = grants.of(tenant).grant().network();
    return new Network(
        granted == null || granted.allow() == null ? List.of() : granted.allow(), null, null, null);
  }

  /** Removes all that a deleted tenant had stored here. */
  public void forget(String tenant) {
    grants.forget(tenant);
    watchers().forget(tenant);
    shelf.sweep();
  }

  public Grants grants() {
    return grants;
  }

  public Policies policies() {
    return policies;
  }

  public Secrets secrets() {
    return secrets;
  }

  public Tools tools() {
    return services.tools();
  }

  public Webhooks webhooks() {
    return webhooks;
  }

  public Approvals approvals() {
    return services.approvals();
  }

  public Watchers watchers() {
    return services.watchers();
  }

  public Tally tally() {
    return services.tally();
  }

  /** Makes now what is otherwise made at its first use. */
  public static void makeFiles(Path home) throws IOException {
    var _ = new Sealer(home.resolve(FILES.getFirst()));
    var _ = new Receipts(home.resolve(FILES.get(1))).key();
    var _ = new Authority(home.resolve(FILES.getLast())).certificate();
  }
}
