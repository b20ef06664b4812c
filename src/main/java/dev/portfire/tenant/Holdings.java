package dev.portfire.tenant;

import dev.portfire.fleet.Duty;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.store.Store;
import java.io.Closeable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** The VMs that count against tenants' quotas, on all hosts. A VM is counted before it is there. */
public final class Holdings implements Duty {
  /** The tenant's row is locked only for this statement. Its first VM may be of any size. */
  private static final String HOLD =
      """
      WITH counted AS (
        INSERT INTO tenant_loads AS load VALUES (?, 1, ?) ON CONFLICT (tenant) DO UPDATE
        SET vms = load.vms + 1, memory_mib = load.memory_mib + excluded.memory_mib
        WHERE load.vms = 0 OR (load.vms < ? AND load.memory_mib + excluded.memory_mib <= ?)
        RETURNING tenant)
      INSERT INTO holdings SELECT ?, ?, tenant, ? FROM counted
      """;

  private static final String RELEASE =
      """
      WITH gone AS (DELETE FROM holdings WHERE lease = ? AND id = ? RETURNING tenant, memory_mib)
      UPDATE tenant_loads AS load SET vms = vms - 1, memory_mib = load.memory_mib - gone.memory_mib
      FROM gone WHERE load.tenant = gone.tenant
      """;

  /** In place of a lease, for a sandbox that is on its way between hosts. */
  private static final String MOVING = "";

  private final Fleet fleet;
  private final Store store;
  private final Set<Holding> held = ConcurrentHashMap.newKeySet();

  public Holdings(Fleet fleet) {
    this.fleet = fleet;
    store = fleet.store();
  }

  Closeable require(String tenant, long memoryMib, Tenant.@Nullable Quota quota) {
    return take(tenant, memoryMib, quota)
        .orElseThrow(
            () ->
                new Refusal(
                    ErrorCode.QUOTA_EXCEEDED,
                    "this tenant's VMs, on all hosts, leave too little of its quota"));
  }

  /** Empty if the quota is used up. Without a quota it is counted all the same. */
  public Optional<Closeable> take(String tenant, long memoryMib, Tenant.@Nullable Quota quota) {
    var holding = new Holding(tenant, memoryMib);
    held.add(holding);
    boolean taken = false;
    try {
      taken = holding.record(quota);
    } finally {
      if (!taken) {
        held.remove(holding);
      }
    }
    return taken ? Optional.of(holding) : Optional.empty();
  }

  /**
   * In the transaction that saves a sandbox: it keeps its part of the quota for as long as it
   * moves.
   */
  public static void follow(
      Handle transaction, String sandbox, String tenant, long memoryMib, boolean moves) {
    transaction.execute(RELEASE, MOVING, sandbox);
    if (moves) {
      transaction.execute(
          HOLD, tenant, memoryMib, Long.MAX_VALUE, Long.MAX_VALUE, MOVING, sandbox, memoryMib);
    }
  }

  private final class Holding implements Closeable {
    final String id = Ids.next();
    final String tenant;
    final long memoryMib;

    /** Under which it is recorded, and empty while it is not. */
    private String lease = "";

    Holding(String tenant, long memoryMib) {
      this.tenant = tenant;
      this.memoryMib = memoryMib;
    }

    synchronized boolean record(Tenant.@Nullable Quota quota) {
      String now = fleet.lease();
      boolean counted =
          store.change(
                  HOLD,
                  tenant,
                  memoryMib,
                  quota == null ? Long.MAX_VALUE : quota.vms(),
                  quota == null ? Long.MAX_VALUE : quota.memoryMib(),
                  now,
                  id,
                  memoryMib)
              > 0;
      lease = counted ? now : "";
      return counted;
    }

    /** For a VM that was being made while its host was evicted. */
    synchronized void renew() {
      if (!lease.isEmpty() && !lease.equals(fleet.lease())) {
        record(null);
      }
    }

    @Override
    public synchronized void close() {
      held.remove(this);
      String was = lease;
      lease = "";
      try {
        if (!was.isEmpty()) {
          store.change(RELEASE, was, id);
        }
      } catch (Refusal unreachable) {
        fleet.doubt();
      }
    }
  }

  @Override
  public void reconcile() {
    String lease = fleet.lease();
    List<String> recorded =
        store.column(String.class, "SELECT id FROM holdings WHERE lease = ?", lease);
    Set<String> known = held.stream().map(holding -> holding.id).collect(Collectors.toSet());
    recorded.stream()
        .filter(id -> !known.contains(id))
        .forEach(id -> store.change(RELEASE, lease, id));
    held.forEach(Holding::renew);
  }

  @Override
  public void bury() {
    store
        .read(
            database ->
                database
                    .select(
                        "SELECT lease, id FROM holdings WHERE lease > '' AND NOT EXISTS (SELECT 1"
                            + " FROM leases WHERE leases.id = lease)")
                    .map((row, _) -> Map.entry(row.getString(1), row.getString(2)))
                    .list())
        .forEach(orphan -> store.change(RELEASE, orphan.getKey(), orphan.getValue()));
  }
}
