package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The table of snapshots, or of volumes: named things of a tenant's, each in a locker. */
final class Items {
  private static final int MAX_PER_TENANT = 1000;
  private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9._-]{0,62}");

  /** Its id is its locker's. */
  record Item(
      String id, String tenant, String name, Instant createdAt, long bytes, String content) {}

  private final String kind;
  private final Wards wards;

  Items(String kind, Wards wards) {
    this.kind = kind;
    this.wards = wards;
  }

  static List<Item> all(Store store, String kind) {
    return where(store, new Rows.Filter().and("kind = ?", kind));
  }

  private static List<Item> where(Store store, Rows.Filter filter) {
    return store.read(
        database ->
            filter
                .select(database, "SELECT * FROM stored_items", "ORDER BY name")
                .map(
                    (row, _) ->
                        new Item(
                            row.getString("id"),
                            row.getString("tenant"),
                            row.getString("name"),
                            Rows.time(row, "created_at"),
                            row.getLong("disk_bytes"),
                            row.getString("content")))
                .list());
  }

  private Rows.Filter ofTenant(String tenant) {
    return new Rows.Filter().and("kind = ?", kind).and("tenant = ?", tenant);
  }

  List<Item> of(String tenant) {
    return where(wards.store(), ofTenant(tenant));
  }

  private Optional<Item> find(String tenant, String nameOrId) {
    String key = nameOrId.toLowerCase(Locale.ROOT);
    return where(wards.store(), ofTenant(tenant).and("? IN (name, id)", key)).stream().findFirst();
  }

  Item get(String tenant, @Nullable String nameOrId) {
    String asked = Refusal.required("name", nameOrId);
    return find(tenant, asked).orElseThrow(() -> Refusal.notFound(kind, asked));
  }

  /** The caller's own by default. */
  String tenantFor(Caller caller, Scope scope, @Nullable String asked) {
    caller.require(scope);
    return wards.tenants().visible(caller, requireNonNullElse(asked, caller.tenant())).name();
  }

  /** The name as it will be kept, if it is well-formed and free. */
  String requireFree(String tenant, String asked) {
    String name = asked.toLowerCase(Locale.ROOT);
    if (!NAME.matcher(name).matches()) {
      throw Refusal.invalid(
          "name",
          "must be 1 to 63 letters, digits, dots, hyphens and underscores, and begin with a letter"
              + " or a digit");
    }
    if (find(tenant, name).isPresent()) {
      throw taken(name);
    }
    return name;
  }

  private static Refusal taken(String name) {
    return Refusal.of(ErrorCode.ALREADY_EXISTS, "name", Text.quote(name) + " is taken");
  }

  /** Its locker is whole and on the disk. Once the row is written, the undo is kept. */
  void add(Caller caller, Item item, Undo locker, Map<String, String> detail) {
    wards
        .store()
        .write(
            item.tenant(),
            transaction -> {
              if (ofTenant(item.tenant())
                  .and("name = ?", item.name())
                  .select(transaction, "SELECT 1 FROM stored_items", "")
                  .mapTo(int.class)
                  .findOne()
                  .isPresent()) {
                throw taken(item.name());
              }
              if (ofTenant(item.tenant())
                      .select(transaction, "SELECT count(*) FROM stored_items", "")
                      .mapTo(int.class)
                      .one()
                  >= MAX_PER_TENANT) {
                throw new Refusal(
                    ErrorCode.QUOTA_EXCEEDED,
                    "a tenant may have " + MAX_PER_TENANT + " " + kind + "s");
              }
              wards.registry().requireDisk(transaction, item.tenant(), item.bytes());
              transaction.execute(
                  "INSERT INTO stored_items VALUES (?, ?, ?, ?, ?, ?, ?)",
                  item.id(),
                  item.tenant(),
                  kind,
                  item.name(),
                  item.createdAt().toEpochMilli(),
                  item.bytes(),
                  item.content());
              wards
                  .audit()
                  .append(
                      transaction,
                      caller.did(kind + ".created", item.tenant(), item.name(), detail));
            });
    locker.keep(item);
    wards.store().sync();
    wards.lockers().fasten(item.id());
  }

  void delete(Caller caller, Item item) {
    delete(caller, item, _ -> {});
  }

  /** The guard may refuse it. */
  void delete(Caller caller, Item item, Consumer<Handle> guard) {
    wards.discard(
        List.of(item.id()),
        () ->
            wards
                .store()
                .write(
                    item.tenant(),
                    transaction -> {
                      guard.accept(transaction);
                      transaction.execute("DELETE FROM stored_items WHERE id = ?", item.id());
                      wards
                          .audit()
                          .append(
                              transaction,
                              caller.did(kind + ".deleted", item.tenant(), item.name(), Map.of()));
                    }));
  }
}
