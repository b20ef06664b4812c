package dev.portfire.gate;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.CacheBuilder;
import dev.portfire.model.Rate;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Tenants' tools. */
public final class Tools {
  private static final String KIND = "tool";
  private static final int MAX_TOGETHER = 512 << 10;

  private final Shelf shelf;
  private final Grants grants;
  private final Secrets secrets;
  private final Map<String, Rate> rates =
      CacheBuilder.newBuilder()
          .expireAfterAccess(Duration.ofMinutes(1))
          .<String, Rate>build()
          .asMap();

  Tools(Shelf shelf, Grants grants, Secrets secrets) {
    this.shelf = shelf;
    this.grants = grants;
    this.secrets = secrets;
  }

  /**
   * Without a URL, read_file is the built-in one under the tenant's own rate, checks and approval.
   */
  public Tool put(Caller caller, Tool request) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, request.tenant());
    String name = Shelf.checkName(request.name());
    Reach reach = grants.of(tenant);
    boolean builtIn = request.url() == null && name.equalsIgnoreCase(HostFiles.TOOL.name());
    Tool base = builtIn ? HostFiles.TOOL : request;
    if (!builtIn) {
      Url url = reach.requireReach("url", Refusal.required("url", request.url()));
      secretOf(tenant, request, url);
    } else if (request.secret() != null) {
      throw Refusal.invalid("secret", "needs a url to be sent to");
    }
    checkCheck("before", request.before(), reach);
    checkCheck("after", request.after(), reach);
    var tool =
        new Tool(
            tenant,
            name,
            request.description() != null ? request.description() : base.description(),
            Contract.check(
                "input_schema",
                request.inputSchema() != null ? request.inputSchema() : base.inputSchema()),
            Contract.check(
                "output_schema",
                request.outputSchema() != null ? request.outputSchema() : base.outputSchema()),
            request.url(),
            request.secret(),
            request.rate(),
            request.timeout().toMillis(),
            request.approval(),
            request.before(),
            request.after());
    shelf.put(caller, tenant, KIND, name, tool, Map.of());
    return tool;
  }

  private static void checkCheck(String field, Tool.@Nullable ToolCheck check, Reach reach) {
    if (check != null) {
      Patterns.compileAll(field + ".block", check.block());
      if (check.url() != null) {
        reach.requireReach(field + ".url", check.url());
      }
    }
  }

  /** A tool is no way around a secret's binding. */
  Optional<Secret> secretOf(String tenant, Tool tool, Url url) {
    return Optional.ofNullable(tool.secret())
        .map(
            name -> {
              Secret secret =
                  secrets
                      .find(tenant, name)
                      .orElseThrow(
                          () ->
                              Refusal.invalid("secret", "there is none named " + Text.quote(name)));
              if (!url.secure()
                  || secret.targets().stream().noneMatch(host -> host.matches(url.to()))) {
                throw Refusal.invalid(
                    "secret", "it may be sent only over https, and only to its hosts");
              }
              return secret;
            });
  }

  /** Those of one run, or one policy. */
  List<Tool> findAll(String tenant, @Nullable List<String> names) {
    var bytes = new AtomicLong();
    return Names.findAll(
        "tools",
        names,
        name -> {
          Optional<Tool> tool = find(tenant, name);
          if (bytes.addAndGet(tool.map(GateJson::size).orElse(0L)) > MAX_TOGETHER) {
            throw new Malformed(
                "with those before it, the tools take over " + (MAX_TOGETHER >> 10) + " KiB");
          }
          return tool;
        });
  }

  private Optional<Tool> find(String tenant, String name) {
    return shelf
        .find(tenant, KIND, name, Tool.class)
        .or(
            () ->
                Optional.of(HostFiles.TOOL).filter(tool -> Shelf.keyOf(name).equals(tool.name())));
  }

  boolean allowsCall(String tenant, Tool tool) {
    return rates
        .computeIfAbsent(
            tenant + " " + Shelf.keyOf(requireNonNull(tool.name())),
            _ -> new Rate(System::nanoTime))
        .allows(tool.rate(), Duration.ofMinutes(1));
  }

  public Tool get(Caller caller, Named named) {
    return shelf.get(
        shelf.tenantFor(caller, Scope.GATE, named.tenant()), KIND, named.name(), Tool.class);
  }

  /** A URL may hold a token, so this needs the scope gate. */
  public Tool.ToolList list(Caller caller, @Nullable String tenant, ByteBudget.Share memory) {
    return new Tool.ToolList(
        shelf.list(shelf.tenantFor(caller, Scope.GATE, tenant), KIND, Tool.class, memory));
  }

  public Tool delete(Caller caller, Named named) {
    Tool tool = get(caller, named);
    shelf.delete(caller, requireNonNull(tool.tenant()), KIND, requireNonNull(tool.name()));
    return tool;
  }
}
