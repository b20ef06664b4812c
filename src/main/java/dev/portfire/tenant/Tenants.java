package dev.portfire.tenant;

import static java.util.stream.Collectors.joining;

import dev.portfire.audit.Audit;
import dev.portfire.audit.AuditQuery;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.InstantSource;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** Every tenant. Lookups are from memory; a change is on the disk before it shows. */
public final class Tenants {
  /** The admin key's tenant. Only the host limits it, until the operator says otherwise. */
  public static final String DEFAULT = "default";

  private static final String TOPIC = "tenant";
  private static final int MAX_TENANTS = 10_000;
  private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9-]{0,62}");

  private final Store store;
  private final Audit audit;
  private final InstantSource clock;
  private final Map<String, Tenant> tenants = new ConcurrentSkipListMap<>();
  private final Rates rates = new Rates();
  private volatile Consumer<String> onDeleted = _ -> {};

  public Tenants(Store store, Audit audit, InstantSource clock) {
    this.store = store;
    this.audit = audit;
    this.clock = clock;
    store
        .read(database -> living(database, null))
        .forEach(tenant -> tenants.put(tenant.name(), tenant));
    store.news().on(TOPIC, this::reload);
    if (!tenants.containsKey(DEFAULT)) {
      try {
        save(
            Caller.ADMIN,
            "tenant.created",
            null,
            new Tenant(DEFAULT, Tenant.Quota.HIGHEST, false, clock.instant()));
      } catch (Refusal refusal) {
        reload(DEFAULT); // a host that began at the same time may have made it
        var _ = find(DEFAULT).orElseThrow(() -> refusal);
      }
    }
  }

  /** Null stands for all. */
  private static List<Tenant> living(Handle database, @Nullable String name) {
    return new Rows.Filter()
        .and("name = ?", name)
        .select(database, "SELECT * FROM tenants", "AND deleted_at IS NULL")
        .map((row, _) -> read(row))
        .list();
  }

  private void reload(String name) {
    List<Tenant> found = store.read(database -> living(database, name));
    found.forEach(tenant -> tenants.put(name, tenant));
    if (found.isEmpty()) {
      tenants.remove(name);
      rates.forget(name);
    }
  }

  static Refusal overtaken(String kind) {
    return new Refusal(
        ErrorCode.STORAGE_UNAVAILABLE, "another host changed that " + kind + " at the same time");
  }

  private static Tenant read(ResultSet row) throws SQLException {
    Map<String, Long> ceilings = new TreeMap<>();
    Pattern.compile("(\\w+)=(\\d+)")
        .matcher(row.getString("ceilings"))
        .results()
        .forEach(pair -> ceilings.put(pair.group(1), Long.parseLong(pair.group(2))));
    return new Tenant(
        row.getString("name"),
        new Tenant.Quota(
            row.getLong("vms"),
            row.getLong("memory_mib"),
            row.getLong("requests_per_second"),
            row.getLong("stored_mib"),
            ceilings,
            row.getLong("disk_mib")),
        row.getBoolean("dedicated"),
        Rows.time(row, "created_at"),
        Tenant.minimumOf(row.getString("min_isolation")));
  }

  private Tenant save(Caller caller, String action, @Nullable Tenant old, Tenant tenant) {
    Tenant.Quota quota = tenant.quota();
    Map<String, Object> columns =
        Map.of(
            "vms",
            quota.vms(),
            "memory_mib",
            quota.memoryMib(),
            "requests_per_second",
            quota.requestsPerSecond(),
            "stored_mib",
            quota.storedMib(),
            "disk_mib",
            quota.diskMib(),
            "dedicated",
            tenant.dedicated(),
            "min_isolation",
            tenant.minIsolation() == null ? "none" : tenant.minIsolation().word(),
            "ceilings",
            quota.ceilings().entrySet().stream()
                .map(pair -> pair.getKey() + "=" + pair.getValue())
                .collect(joining(" ")));
    store.write(
        tenant.name(),
        transaction -> {
          if (store.isShared()
              && !living(transaction, tenant.name()).equals(Stream.ofNullable(old).toList())) {
            throw overtaken("tenant");
          }
          transaction.execute("DELETE FROM tenants WHERE name = ?", tenant.name());
          transaction
              .createUpdate(
                  "INSERT INTO tenants VALUES (:name, :vms, :memory_mib, :requests_per_second,"
                      + " :stored_mib, :ceilings, :dedicated, :created_at, NULL, :disk_mib,"
                      + " :min_isolation)")
              .bindMap(columns)
              .bind("name", tenant.name())
              .bind("created_at", tenant.createdAt().toEpochMilli())
              .execute();
          audit.append(
              transaction,
              caller.did(
                  action,
                  tenant.name(),
                  tenant.name(),
                  columns.entrySet().stream()
                      .collect(
                          Collectors.toMap(
                              Map.Entry::getKey, column -> column.getValue().toString()))));
          store.news().post(transaction, TOPIC, tenant.name());
        });
    if (store.isShared()) {
      store.news().spread();
    } else {
      tenants.put(tenant.name(), tenant);
    }
    store.sync();
    return tenant;
  }

  public synchronized Tenant create(Caller caller, Tenant.TenantRequest request) {
    caller.require(Scope.ADMIN);
    String name = Refusal.required("name", request.name()).toLowerCase(Locale.ROOT);
    if (!NAME.matcher(name).matches()) {
      throw Refusal.invalid(
          "name", "must be 1 to 63 letters, digits and hyphens, and not begin with a hyphen");
    }
    if (hasExisted(store, name)) {
      throw Refusal.of(
          ErrorCode.ALREADY_EXISTS,
          "name",
          Text.quote(name)
              + (tenants.containsKey(name)
                  ? " is taken"
                  : " was a deleted tenant's, and names are never used again"));
    }
    if (tenants.size() >= MAX_TENANTS) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED, "there are " + MAX_TENANTS + " tenants, which is the most");
    }
    return save(
        caller,
        "tenant.created",
        null,
        new Tenant(name, Tenant.Quota.FOR_NEW, false, clock.instant()).changedBy(request));
  }

  public synchronized Tenant update(Caller caller, Tenant.TenantRequest request) {
    caller.require(Scope.ADMIN);
    Tenant old = visible(caller, request.name());
    return save(caller, "tenant.changed", old, old.changedBy(request));
  }

  /** Its keys stop working and its runs end. Its records and usage stay for the operator. */
  public Tenant delete(Caller caller, @Nullable String name) {
    Tenant tenant = markDeleted(caller, name);
    onDeleted.accept(tenant.name());
    store.sync();
    return tenant;
  }

  private synchronized Tenant markDeleted(Caller caller, @Nullable String name) {
    caller.require(Scope.ADMIN);
    Tenant tenant = visible(caller, name);
    if (tenant.name().equals(DEFAULT)) {
      throw Refusal.invalid("name", "the admin key's tenant cannot be deleted");
    }
    store.write(
        tenant.name(),
        transaction -> {
          transaction.execute(
              "UPDATE tenants SET deleted_at = ? WHERE name = ?", clock.millis(), tenant.name());
          audit.append(
              transaction, caller.did("tenant.deleted", tenant.name(), tenant.name(), Map.of()));
          store.news().post(transaction, TOPIC, tenant.name());
        });
    store.news().spread();
    tenants.remove(tenant.name());
    rates.forget(tenant.name());
    return tenant;
  }

  public void onDeleted(Consumer<String> listener) {
    onDeleted = listener;
  }

  public Tenant get(Caller caller, @Nullable String name) {
    caller.require(Scope.READ);
    return visible(caller, name);
  }

  public Tenant.TenantList list(Caller caller) {
    caller.require(Scope.READ);
    return new Tenant.TenantList(
        tenants.values().stream().filter(tenant -> caller.sees(tenant.name())).toList());
  }

  public Tenant visible(Caller caller, @Nullable String asked) {
    String name = Refusal.required("name", asked).toLowerCase(Locale.ROOT);
    return find(name)
        .filter(_ -> caller.sees(name))
        .orElseThrow(() -> Refusal.notFound("tenant", name));
  }

  public Optional<Tenant> find(String name) {
    return Optional.ofNullable(tenants.get(name));
  }

  /** The caller's own tenant, which may have been deleted since its key was checked. */
  public Tenant of(Caller caller) {
    return visible(caller, caller.tenant());
  }

  /**
   * Managing keys has a rate of its own, so a flood with a leaked key can't block its revocation.
   */
  public void charge(Caller caller, boolean managesKeys) {
    String bucket = caller.tenant() + (managesKeys && caller.has(Scope.KEYS) ? " keys" : "");
    long perSecond = of(caller).quota().requestsPerSecond();
    if (!rates.allow(bucket, perSecond)) {
      throw new Refusal(
          ErrorCode.RATE_LIMITED, "this tenant may make " + perSecond + " requests a second");
    }
  }

  /** A host of a fleet does this each second. */
  public void shareRates() {
    rates.share(store);
  }

  private static boolean hasExisted(Store store, String name) {
    return store.read(
        database ->
            database
                .select("SELECT 1 FROM tenants WHERE name = ?", name)
                .mapTo(int.class)
                .findOne()
                .isPresent());
  }

  /** The tenant that a listing is kept to. Null, for an operator who names none, means all. */
  public @Nullable String narrow(Caller caller, @Nullable String asked) {
    return narrow(store, caller, asked);
  }

  /** A deleted tenant still has records, but a misspelt one must not pass for one with none. */
  public static @Nullable String narrow(Store store, Caller caller, @Nullable String asked) {
    if (asked == null) {
      return caller.isAdmin() ? null : caller.tenant();
    }
    String name = asked.toLowerCase(Locale.ROOT);
    if (!caller.sees(name) || !hasExisted(store, name)) {
      throw Refusal.notFound("tenant", name);
    }
    return name;
  }

  public AuditQuery.AuditPage auditTrail(Caller caller, AuditQuery query) {
    caller.require(Scope.AUDIT);
    return query.ask(store, narrow(caller, query.tenant()));
  }
}
