package dev.portfire.sandbox;

import static java.util.stream.Collectors.joining;

import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Word;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import dev.portfire.template.Versions;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Tenants;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The table of sandboxes, and the quota on all that a tenant keeps on the disk. */
final class Registry {

  private static final int MAX_DEAD_PER_TENANT = 1000;

  private final Store store;
  private final Audit audit;
  private final Tenants tenants;
  private volatile BiConsumer<Handle, SandboxRow> onSave = (_, _) -> {};

  Registry(Store store, Audit audit, Tenants tenants) {
    this.store = store;
    this.audit = audit;
    this.tenants = tenants;
  }

  static SandboxRow parse(String content) {
    return StoredJson.read(content, SandboxRow.class);
  }

  Optional<SandboxRow> find(String id) {
    return store
        .read(
            database ->
                database
                    .select("SELECT content FROM sandboxes WHERE id = ?", id)
                    .mapTo(String.class)
                    .findOne())
        .map(Registry::parse);
  }

  static void forEachLiving(Store store, Consumer<SandboxRow> visitor) {
    store.scan(
        null,
        database ->
            database
                .select("SELECT content FROM sandboxes WHERE state <> 'dead'")
                .mapTo(String.class)
                .map(Registry::parse)
                .withStream(
                    rows -> {
                      rows.forEach(visitor);
                      return true;
                    }));
  }

  /** A filter that is null lets all through. */
  List<String> paused(@Nullable String tenant, @Nullable Long dueBy) {
    Rows.Filter filter =
        new Rows.Filter()
            .and("state = ?", "paused")
            .and("tenant = ?", tenant)
            .and("due_at <= ?", dueBy);
    return store.read(
        database ->
            filter.select(database, "SELECT id FROM sandboxes", "").mapTo(String.class).list());
  }

  void forgetDead(long now) {
    if (store
        .read(
            database ->
                database
                    .select(
                        "SELECT 1 FROM sandboxes WHERE state = 'dead' AND due_at <= ? LIMIT 1", now)
                    .mapTo(int.class)
                    .findOne())
        .isPresent()) {
      store.write(
          transaction ->
              transaction.execute(
                  "DELETE FROM sandboxes WHERE state = 'dead' AND due_at <= ?", now));
    }
  }

  /**
   * All of the rows or none, each with its event. They are one tenant's. Only one that comes to run
   * is held to the quota. Returns them as they are now stored.
   */
  List<SandboxRow> save(List<SandboxRow> rows, Function<SandboxRow, Event> event) {
    List<SandboxRow> revised = rows.stream().map(SandboxRow::revised).toList();
    store.write(
        rows.getFirst().tenant(),
        transaction ->
            revised.forEach(
                row -> {
                  save(transaction, row);
                  audit.append(transaction, event.apply(row));
                }));
    return revised;
  }

  private void save(Handle transaction, SandboxRow row) {
    Optional<SandboxRow> old =
        transaction
            .select("SELECT content FROM sandboxes WHERE id = ?", row.id())
            .mapTo(String.class)
            .findOne()
            .map(Registry::parse);
    if (store.isShared() && old.map(SandboxRow::revision).orElse(0L) != row.revision() - 1) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE,
          "another host has changed the sandbox " + row.id() + " meanwhile");
    }
    if (row.is(SandboxInfo.SandboxState.RUNNING)) {
      requireDisk(
          transaction, row.tenant(), row.diskBytes() - old.map(SandboxRow::diskBytes).orElse(0L));
    }
    transaction.execute(
        "INSERT INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET state"
            + " = excluded.state, due_at = excluded.due_at, disk_bytes = excluded.disk_bytes,"
            + " metadata = excluded.metadata, content = excluded.content",
        row.id(),
        row.tenant(),
        row.phase().state().word(),
        row.createdAt(),
        row.phase().dueAt(),
        row.diskBytes(),
        row.metadata().entrySet().stream()
            .map(pair -> lineOf(pair.getKey(), pair.getValue()))
            .collect(joining()),
        StoredJson.write(row));
    onSave.accept(transaction, row);
    if (row.is(SandboxInfo.SandboxState.DEAD)) {
      forgetOldestDead(transaction, row.tenant());
    }
  }

  /** The listener adds to each row's transaction. */
  void onSave(BiConsumer<Handle, SandboxRow> listener) {
    onSave = listener;
  }

  /** No quota counts them. */
  private static void forgetOldestDead(Handle transaction, String tenant) {
    transaction.execute(
        "DELETE FROM sandboxes WHERE id IN (SELECT id FROM sandboxes WHERE tenant = ? AND state ="
            + " 'dead' ORDER BY due_at DESC LIMIT 1000000 OFFSET ?)",
        tenant,
        MAX_DEAD_PER_TENANT);
  }

  /** So that a pair can be searched for as text. */
  private static String lineOf(String name, String value) {
    return "\n" + StoredJson.write(List.of(name, value)) + "\n";
  }

  /** Ahead of work that would be in vain. */
  void requireDisk(String tenant, long moreBytes) {
    store.read(
        database -> {
          requireDisk(database, tenant, moreBytes);
          return true;
        });
  }

  void requireDisk(Handle database, String tenant, long moreBytes) {
    requireDisk(database, tenant, moreBytes, 0);
  }

  /**
   * @param counted so much of it is in the tables already
   */
  void requireDisk(Handle database, String tenant, long moreBytes, long counted) {
    if (moreBytes <= 0) {
      return;
    }
    long quotaMib =
        tenants
            .find(tenant)
            .orElseThrow(() -> Refusal.notFound("tenant", tenant))
            .quota()
            .diskMib();
    long used =
        database
                .select(
                    "SELECT (SELECT coalesce(sum(disk_bytes), 0) FROM sandboxes WHERE tenant = ?"
                        + " AND state IN ('running', 'paused')) + (SELECT coalesce(sum(disk_bytes),"
                        + " 0) FROM stored_items WHERE tenant = ?)",
                    tenant,
                    tenant)
                .mapTo(long.class)
                .one()
            + Versions.diskBytes(database, tenant)
            - counted;
    if (used + moreBytes > quotaMib << 20) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED,
          "this tenant may have %d MiB of disk. It has %d, and this needs %d"
              .formatted(quotaMib, used >> 20, Math.ceilDiv(moreBytes, 1 << 20)));
    }
  }

  SandboxInfo.SandboxList list(Caller caller, SandboxQuery query, Placing placing) {
    String tenant = tenants.narrow(caller, query.tenant());
    long most = Refusal.within("limit", query.limit(), 100, 1, 1000);
    Rows.Filter filter = filterOf(query).and("tenant = ?", tenant);
    return store.scan(
        tenant,
        database ->
            filter
                .select(
                    database,
                    "SELECT content FROM sandboxes",
                    "ORDER BY created_at DESC, id DESC LIMIT " + (most + 1))
                .mapTo(String.class)
                .withIterator(
                    found -> {
                      List<SandboxInfo> page = new ArrayList<>();
                      for (long bytes = 0;
                          found.hasNext() && page.size() < most && bytes < Rows.MAX_PAGE_BYTES; ) {
                        String content = found.next();
                        bytes += content.length();
                        SandboxRow sandbox = parse(content);
                        page.add(sandbox.info(placing.shown(sandbox), List.of()));
                      }
                      return new SandboxInfo.SandboxList(
                          page,
                          found.hasNext()
                              ? Rows.cursor(page.getLast().createdAt(), page.getLast().id())
                              : null);
                    }));
  }

  private static Rows.Filter filterOf(SandboxQuery query) {
    Rows.Filter filter =
        query.state() == null
            ? new Rows.Filter().and("state <> ?", "dead")
            : new Rows.Filter()
                .and(
                    "state = ?",
                    Word.parse(SandboxInfo.SandboxState.class, "state", query.state()).word());
    return filter.having(query.metadata(), Registry::lineOf).before(query.cursor());
  }
}
