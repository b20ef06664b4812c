package dev.portfire.sandbox;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Isolation;
import dev.portfire.storage.Locker;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Store;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jdbi.v3.core.Handle;

/** What a single host's sandboxes need, to become a fleet's. */
public final class Holdover {
  private Holdover() {}

  /** Every locker that a record names. */
  public static Set<String> lockers(Store store) {
    Set<String> lockers = new HashSet<>(store.column(String.class, "SELECT id FROM stored_items"));
    Registry.forEachLiving(store, row -> lockers.addAll(row.lockers()));
    return lockers;
  }

  public static List<String> running(Store store) {
    return store.column(
        String.class, "SELECT id FROM sandboxes WHERE state = 'running' ORDER BY id");
  }

  /**
   * The result adds to the fleet's tables what a single host has only in its home and in memory.
   */
  public static Consumer<Handle> prepare(Store from, Lockers lockers) throws IOException {
    List<SandboxRow> paused = new ArrayList<>();
    Registry.forEachLiving(from, paused::add);
    Map<String, String> fits = new HashMap<>();
    for (SandboxRow row : paused) {
      Locker locker = lockers.open(requireNonNull(row.phase().saved()).locker());
      String vmm = locker.label(Presences.VMM);
      Isolation isolation =
          requireNonNullElse(
              row.blueprint().isolation(),
              vmm.toLowerCase(Locale.ROOT).contains("qemu")
                  ? Isolation.EMULATED
                  : Isolation.MICROVM);
      fits.put(row.id(), Whereabouts.fitOf(isolation, locker.label(Presences.PROCESSOR), vmm));
    }
    return transaction ->
        paused.forEach(
            row -> {
              Whereabouts.noteRunning(
                  transaction,
                  row,
                  "",
                  requireNonNull(fits.get(row.id())),
                  row.blueprint().limits().memoryMib());
              FleetClaims.insert(transaction, row, "");
            });
  }
}
