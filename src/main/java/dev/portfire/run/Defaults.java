package dev.portfire.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.portfire.audit.Audit;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import dev.portfire.template.Reference;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenant;
import dev.portfire.tenant.Tenants;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** Tenants' own default limits for their runs. Every run asks, so they are kept in memory. */
public final class Defaults {
  private static final int MAX_EACH = 200;
  private static final String TOPIC = "limits";

  /** For the runs on a template, with a label, with both, or with neither for all. */
  @Schema(additionalProperties = Schema.False.class)
  public record DefaultLimits(
      @Schema(description = "The caller's own by default.") @Nullable String tenant,
      @Schema(description = "A name, which stands for all of its versions.")
          @Nullable String template,
      @Schema(description = "NAME=VALUE, a pair of a run's metadata.") @Nullable String label,
      @Schema(description = "With none, they are removed.")
          RunRequest.@Nullable RequestedLimits limits) {

    private String selector() {
      return requireNonNullElse(template, "") + " " + requireNonNullElse(label, "");
    }

    private boolean fits(String templateName, Map<String, String> metadata) {
      String[] pair = requireNonNullElse(label, "=").split("=", 2);
      return (template == null || template.equals(templateName))
          && (label == null || pair[1].equals(metadata.get(pair[0])));
    }
  }

  /** The first that fits a run and has a limit gives it. */
  @Schema
  public record DefaultLimitsList(
      String tenant, List<DefaultLimits> defaults, Map<String, Long> ceilings) {}

  private final Store store;
  private final Audit audit;
  private final Tenants tenants;
  private final LimitPolicy policy;
  private final Map<String, List<DefaultLimits>> known = new ConcurrentHashMap<>();

  public Defaults(Store store, Audit audit, Tenants tenants, LimitPolicy policy) {
    this.store = store;
    this.audit = audit;
    this.tenants = tenants;
    this.policy = policy;
    store.news().on(TOPIC, known::remove);
  }

  /** They give way to a ceiling that has been lowered since. */
  Function<Limit, @Nullable Long> forRun(
      Tenant tenant, String template, Map<String, String> metadata) {
    String name = template.split("[:@]", 2)[0];
    List<DefaultLimits> fitting =
        of(tenant.name()).stream().filter(each -> each.fits(name, metadata)).toList();
    return limit ->
        fitting.stream()
            .map(each -> requireNonNull(each.limits()).of(limit))
            .filter(Objects::nonNull)
            .findFirst()
            .map(value -> Math.min(value, policy.within(tenant.quota()).ceilings().get(limit)))
            .orElse(null);
  }

  private List<DefaultLimits> of(String tenant) {
    return known.computeIfAbsent(tenant, this::load);
  }

  private List<DefaultLimits> load(String tenant) {
    return store
        .read(
            database ->
                database
                    .select("SELECT content FROM default_limits WHERE tenant = ?", tenant)
                    .mapTo(String.class)
                    .list())
        .stream()
        .map(json -> StoredJson.read(json, DefaultLimits.class))
        .sorted(
            Comparator.<DefaultLimits, Boolean>comparing(each -> each.label() == null)
                .thenComparing(each -> each.template() == null)
                .thenComparing(DefaultLimits::selector))
        .toList();
  }

  public DefaultLimitsList list(Caller caller, @Nullable String asked) {
    caller.require(caller.has(Scope.GATE) ? Scope.GATE : Scope.READ);
    Tenant tenant = tenants.visible(caller, requireNonNullElse(asked, caller.tenant()));
    return new DefaultLimitsList(
        tenant.name(),
        of(tenant.name()),
        Stream.of(Limit.values())
            .collect(toMap(Limit::word, policy.within(tenant.quota()).ceilings()::get)));
  }

  public DefaultLimits put(Caller caller, DefaultLimits request) {
    caller.require(Scope.GATE);
    Tenant tenant = tenants.visible(caller, requireNonNullElse(request.tenant(), caller.tenant()));
    if (request.label() != null && !request.label().matches("[^=\\x00]{1,200}=[^\\x00]{0,800}")) {
      throw Refusal.invalid("label", "must be NAME=VALUE, of up to 200 and 800 characters");
    }
    RunRequest.RequestedLimits limits = request.limits();
    if (limits != null) {
      policy.within(tenant.quota()).resolve(limits::of);
    }
    var entry =
        new DefaultLimits(
            tenant.name(),
            request.template() == null ? null : Reference.word("template", request.template()),
            request.label(),
            limits);
    change(
        tenant.name(),
        transaction -> {
          transaction.execute(
              "DELETE FROM default_limits WHERE tenant = ? AND selector = ?",
              tenant.name(),
              entry.selector());
          if (limits != null) {
            requireRoom(transaction, tenant.name());
            transaction.execute(
                "INSERT INTO default_limits VALUES (?, ?, ?)",
                tenant.name(),
                entry.selector(),
                StoredJson.write(entry));
          }
          audit.append(
              transaction,
              caller.did(
                  limits == null ? "limits.deleted" : "limits.set",
                  tenant.name(),
                  entry.selector().strip(),
                  limits == null ? Map.of() : Map.of("limits", StoredJson.write(limits))));
        });
    return entry;
  }

  private static void requireRoom(Handle transaction, String tenant) {
    if (transaction
            .select("SELECT count(*) FROM default_limits WHERE tenant = ?", tenant)
            .mapTo(int.class)
            .one()
        >= MAX_EACH) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED, "a tenant may have " + MAX_EACH + " sets of default limits");
    }
  }

  public void forget(String tenant) {
    change(
        tenant,
        transaction -> transaction.execute("DELETE FROM default_limits WHERE tenant = ?", tenant));
  }

  private void change(String tenant, Consumer<Handle> change) {
    try {
      store.write(
          tenant, change.andThen(transaction -> store.news().post(transaction, TOPIC, tenant)));
    } finally {
      known.remove(tenant);
    }
    store.sync();
    store.news().spread();
  }
}
