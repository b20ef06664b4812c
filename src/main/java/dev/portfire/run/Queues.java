package dev.portfire.run;

import dev.portfire.store.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/**
 * Whose turn it is for a host. A tenant has a row for as long as any of its async runs waits. Hosts
 * that claim at once pass over each other's tenants, so a claim costs the same however many there
 * are.
 */
record Queues(Store store) {
  static final String WAITING = "owner = '' AND ended_at IS NULL";

  /** Then a large run is claimed by a host that must first make room, and so claims no others. */
  private static final Duration OVERTAKEN_FOR = Duration.ofSeconds(30);

  /** The first tenant in turn whose oldest run has quota and fits. */
  private static final String NEXT =
      """
      SELECT tenant, first.id FROM queues CROSS JOIN LATERAL (
        SELECT id, host_mib, quota_mib, created_at FROM runs
        WHERE tenant = queues.tenant AND %s AND needs = ANY (string_to_array(?, ',')) AND id <> ALL (string_to_array(?, ','))
        ORDER BY created_at LIMIT 1) AS first
      WHERE tenant <> ALL (string_to_array(?, ',')) AND (host_mib <= ? OR (host_mib <= ? AND created_at < now_ms() - %d))
        AND (SELECT count(*) FROM tenant_loads AS load JOIN tenants ON name = load.tenant WHERE name = queues.tenant
          AND load.vms > 0 AND (load.vms >= tenants.vms OR load.memory_mib + quota_mib > tenants.memory_mib)) = 0
      ORDER BY turn LIMIT 1 FOR UPDATE OF queues SKIP LOCKED
      """
          .formatted(WAITING, OVERTAKEN_FOR.toMillis());

  /**
   * What a host can take.
   *
   * @param mostMib the room that it will have once its other runs are over
   */
  record Room(List<String> levels, long nowMib, long mostMib, Collection<String> passedOver) {}

  /**
   * In the transaction that leaves a run waiting. It locks a row that is there, so that nobody
   * removes it meanwhile.
   */
  static void enter(Handle transaction, String tenant) {
    transaction.execute(
        "INSERT INTO queues VALUES (?) ON CONFLICT (tenant) DO UPDATE SET turn = queues.turn",
        tenant);
  }

  /**
   * That takes the tenant's turn, whatever becomes of the run.
   *
   * @param left the runs that this host has yet to let go of, or has put off
   */
  Optional<RunRow> claim(String lease, Room room, Set<String> left) {
    List<RunRow> claimed = new ArrayList<>();
    store.writeAlongside(
        transaction ->
            transaction
                .select(
                    NEXT,
                    "," + String.join(",", room.levels()),
                    String.join(",", left),
                    String.join(",", room.passedOver()),
                    room.nowMib(),
                    room.mostMib())
                .map((row, _) -> Map.entry(row.getString(1), row.getString(2)))
                .findOne()
                .ifPresent(
                    next -> {
                      transaction
                          .select(
                              "UPDATE runs SET owner = ? WHERE id = ? AND owner = '' AND "
                                  + Ledger.IS_OPEN
                                  + " RETURNING *",
                              lease,
                              next.getValue())
                          .map((row, _) -> RunRow.read(row))
                          .forEach(claimed::add);
                      if (!dropIfEmpty(transaction, next.getKey())) {
                        transaction.execute(
                            "UPDATE queues SET turn = DEFAULT WHERE tenant = ?", next.getKey());
                      }
                    }));
    return claimed.stream().findFirst();
  }

  /** Only after its row has been locked, or a run that is just entering would be missed. */
  private static boolean dropIfEmpty(Handle transaction, String tenant) {
    return transaction.execute(
            "DELETE FROM queues WHERE tenant = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE tenant ="
                + " ? AND "
                + WAITING
                + ")",
            tenant,
            tenant)
        > 0;
  }

  /** Those whose last run was cancelled. */
  void dropEmpty() {
    store.writeAlongside(
        transaction ->
            transaction
                .select(
                    "SELECT tenant FROM queues WHERE NOT EXISTS (SELECT 1 FROM runs WHERE"
                        + " runs.tenant = queues.tenant AND "
                        + WAITING
                        + ") FOR UPDATE SKIP LOCKED")
                .mapTo(String.class)
                .list()
                .forEach(tenant -> dropIfEmpty(transaction, tenant)));
  }
}
