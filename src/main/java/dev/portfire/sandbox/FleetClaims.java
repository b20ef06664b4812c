package dev.portfire.sandbox;

import static java.util.stream.Collectors.toMap;

import dev.portfire.fleet.Duty;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import java.util.Map;
import java.util.function.Predicate;
import org.jdbi.v3.core.Handle;

/**
 * A fleet's claims. One that is taken for a sandbox which has no row yet names its host's lease.
 * The row's own transaction takes it over, and the one that records the sandbox's death ends it.
 */
final class FleetClaims implements Claims, Duty {
  private final Fleet fleet;
  private final Store store;
  private final Items volumes;
  private final Predicate<String> isBeingMade;

  FleetClaims(Fleet fleet, Items volumes, Predicate<String> isBeingMade) {
    this.fleet = fleet;
    this.volumes = volumes;
    this.isBeingMade = isBeingMade;
    store = fleet.store();
  }

  private static Map<String, Boolean> on(Handle database, String volume) {
    return database
        .select("SELECT sandbox_id, writes FROM volume_claims WHERE volume_id = ?", volume)
        .map((row, _) -> Map.entry(row.getString(1), row.getBoolean(2)))
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  @Override
  public Map<String, Boolean> on(String volume) {
    return store.read(database -> on(database, volume));
  }

  @Override
  public void take(SandboxRow row) {
    if (row.blueprint().mounts().isEmpty()) {
      return;
    }
    store.write(
        row.tenant(),
        transaction -> {
          for (Blueprint.Mount mount : row.blueprint().mounts()) {
            if (transaction
                .select("SELECT 1 FROM stored_items WHERE id = ?", mount.volumeId())
                .mapTo(int.class)
                .findOne()
                .isEmpty()) {
              throw Refusal.notFound(Volumes.KIND, mount.name());
            }
            Claims.requireNone(on(transaction, mount.volumeId()), mount.name(), mount.writable());
          }
          insert(transaction, row, fleet.lease());
        });
  }

  static void insert(Handle transaction, SandboxRow row, String lease) {
    for (Blueprint.Mount mount : row.blueprint().mounts()) {
      transaction.execute(
          "INSERT INTO volume_claims VALUES (?, ?, ?, ?)",
          mount.volumeId(),
          row.id(),
          mount.writable(),
          lease);
    }
  }

  /** In the row's transaction. A sandbox whose claims ended with its host's lease is never born. */
  static void follow(Handle transaction, SandboxRow row) {
    int count = row.blueprint().mounts().size();
    if (count > 0 && row.is(SandboxInfo.SandboxState.DEAD)) {
      transaction.execute("DELETE FROM volume_claims WHERE sandbox_id = ?", row.id());
    } else if (count > 0
        && transaction.execute("UPDATE volume_claims SET lease = '' WHERE sandbox_id = ?", row.id())
            != count) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE,
          "this host's lease ran out while the sandbox was being made");
    }
  }

  @Override
  public void retake(SandboxRow row) {}

  @Override
  public void release(SandboxRow row) {
    if (!row.blueprint().mounts().isEmpty()) {
      Undo.quietly(() -> drop(row.id()));
    }
  }

  private void drop(String unborn) {
    store.change("DELETE FROM volume_claims WHERE sandbox_id = ? AND lease <> ''", unborn);
  }

  @Override
  public void delete(Caller caller, Items.Item volume) {
    Claims.requireNone(on(volume.id()), volume.name(), true);
    volumes.delete(
        caller,
        volume,
        transaction -> Claims.requireNone(on(transaction, volume.id()), volume.name(), true));
  }

  @Override
  public void reconcile() {
    store
        .column(String.class, "SELECT sandbox_id FROM volume_claims WHERE lease = ?", fleet.lease())
        .stream()
        .filter(isBeingMade.negate())
        .forEach(this::drop);
  }

  @Override
  public void bury() {
    store.change(
        "DELETE FROM volume_claims WHERE lease > '' AND NOT EXISTS (SELECT 1 FROM leases WHERE"
            + " leases.id = lease)");
  }
}
