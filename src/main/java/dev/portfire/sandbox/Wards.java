package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.audit.Audit;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.storage.Locker;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenants;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Where sandboxes, snapshots and volumes are recorded and kept.
 *
 * @param requireHostDisk throws a refusal when the host's disk is too full for more
 */
record Wards(
    Store store,
    Audit audit,
    Tenants tenants,
    Registry registry,
    Lockers lockers,
    Runnable requireHostDisk,
    InstantSource clock,
    AtomicReference<Custody> custodian) {
  private static final String VARIABLES = "env";

  private record Variables(Map<String, String> env) {}

  Custody custody() {
    return requireNonNull(custodian.get());
  }

  /** A locker is destroyed only once no record on the disk names it. */
  void discard(List<String> ids, Runnable unrecord) {
    ids.forEach(lockers::loosen);
    unrecord.run();
    if (!ids.isEmpty()) {
      store.sync();
    }
    ids.forEach(id -> Undo.quietly(() -> lockers.destroy(id)));
  }

  SandboxInfo.StorageKeyRotation rotateKey(Caller caller) {
    caller.require(Scope.ADMIN);
    try {
      int count = lockers.rotate();
      store.write(
          transaction ->
              audit.append(
                  transaction,
                  caller.did(
                      "storage.key.rotated",
                      "",
                      "",
                      Map.of("rewrapped", Integer.toString(count)))));
      return new SandboxInfo.StorageKeyRotation(count);
    } catch (IOException e) {
      throw failure("rotate the storage key", e);
    }
  }

  static void putVariables(Locker locker, Map<String, String> env) throws IOException {
    locker.put(VARIABLES, StoredJson.write(new Variables(env)).getBytes(UTF_8));
  }

  Map<String, String> variablesIn(@Nullable String locker) {
    try {
      return locker == null
          ? Map.of()
          : StoredJson.read(new String(lockers.open(locker).get(VARIABLES), UTF_8), Variables.class)
              .env();
    } catch (IOException e) {
      throw failure("read the sandbox's variables", e);
    }
  }

  static Refusal failure(String action, IOException cause) {
    return new Refusal(
        ErrorCode.STORAGE_UNAVAILABLE, "cannot " + action + ": " + Text.cause(cause), cause);
  }
}
