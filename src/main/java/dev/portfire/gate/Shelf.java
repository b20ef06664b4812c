package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.audit.Audit;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.store.Store;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenants;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Tenants' named objects in the database. Letter case makes no difference to a name. */
record Shelf(Store store, Audit audit, Tenants tenants) {
  private static final int MAX_OBJECTS = 1000;
  private static final int MAX_BYTES = 256 << 10;
  private static final int MAX_TOTAL_BYTES = 2 << 20;

  /** What JSON of the smallest values takes once it is read. */
  static final long HEAP_PER_BYTE = 30;

  private static final String ONE = " FROM gate_objects WHERE tenant = ? AND kind = ? AND name = ?";

  static String checkName(@Nullable String name) {
    String given = Refusal.required("name", name);
    if (!given.matches("[A-Za-z0-9][\\w.-]{0,63}")) {
      throw Refusal.invalid(
          "name",
          "must be 1 to 64 letters, digits, dots, hyphens and underscores, and begin with a letter"
              + " or a digit");
    }
    return given;
  }

  static String keyOf(String name) {
    return name.strip().toLowerCase(Locale.ROOT);
  }

  /** A key that may change something may also read it. */
  String tenantFor(Caller caller, Scope scope, @Nullable String asked) {
    if (scope != Scope.READ || !caller.has(Scope.GATE)) {
      caller.require(scope);
    }
    return tenants.visible(caller, requireNonNullElse(asked, caller.tenant())).name();
  }

  void put(
      Caller caller,
      String tenant,
      String kind,
      String name,
      Record object,
      Map<String, String> detail) {
    byte[] json = GateJson.bytes(object);
    if (json.length > MAX_BYTES) {
      throw new Refusal(
          ErrorCode.REQUEST_TOO_LARGE, "a " + kind + " may take " + (MAX_BYTES >> 10) + " KiB");
    }
    String content = new String(json, UTF_8);
    try {
      GateJson.parse(json);
    } catch (Malformed e) {
      throw Refusal.invalid("request", String.valueOf(e.getMessage()));
    }
    Map<String, String> logged = new HashMap<>(detail);
    logged.put("sha256", Digests.of(content));
    store.write(
        tenant,
        transaction -> {
          transaction.execute("DELETE" + ONE, tenant, kind, keyOf(name));
          transaction.execute(
              "INSERT INTO gate_objects VALUES (?, ?, ?, ?)", tenant, kind, keyOf(name), content);
          if (transaction
              .select(
                  "SELECT count(*) > ? OR sum(length(content)) > ? FROM gate_objects WHERE tenant ="
                      + " ? AND kind = ?",
                  MAX_OBJECTS,
                  MAX_TOTAL_BYTES,
                  tenant,
                  kind)
              .mapTo(boolean.class)
              .one()) {
            throw new Refusal(
                ErrorCode.QUOTA_EXCEEDED,
                "a tenant may have "
                    + MAX_OBJECTS
                    + " of this kind, of "
                    + (MAX_TOTAL_BYTES >> 20)
                    + " MiB in all. Delete some");
          }
          audit.append(transaction, caller.did(kind + ".set", tenant, name, logged));
          if (kind.equals(Grants.KIND)) {
            store.news().post(transaction, kind, tenant);
          }
        });
    store.sync();
  }

  <T> Optional<T> find(String tenant, String kind, String name, Class<T> type) {
    return store
        .read(
            database ->
                database
                    .select("SELECT content" + ONE, tenant, kind, keyOf(name))
                    .mapTo(String.class)
                    .findOne())
        .map(json -> GateJson.stored(json, type));
  }

  <T> T get(String tenant, String kind, @Nullable String asked, Class<T> type) {
    String name = Refusal.required("name", asked);
    return find(tenant, kind, name, type).orElseThrow(() -> Refusal.notFound(kind, name));
  }

  <T> List<T> list(String tenant, String kind, Class<T> type, ByteBudget.Share memory) {
    List<String> rows =
        store.scan(
            tenant,
            database ->
                database
                    .select(
                        "SELECT content FROM gate_objects WHERE tenant = ? AND kind = ? ORDER BY"
                            + " name",
                        tenant,
                        kind)
                    .mapTo(String.class)
                    .list());
    memory.grow(HEAP_PER_BYTE * rows.stream().mapToLong(String::length).sum());
    return rows.stream().map(json -> GateJson.stored(json, type)).toList();
  }

  void delete(Caller caller, String tenant, String kind, String name) {
    store.write(
        tenant,
        transaction -> {
          transaction.execute("DELETE" + ONE, tenant, kind, keyOf(name));
          audit.append(transaction, caller.did(kind + ".deleted", tenant, name, Map.of()));
        });
    store.sync();
  }

  /** Removes all that deleted tenants had. */
  void sweep() {
    store.write(
        transaction ->
            transaction.execute(
                "DELETE FROM gate_objects WHERE tenant IN (SELECT name FROM tenants WHERE"
                    + " deleted_at IS NOT NULL)"));
  }
}
