package dev.portfire.daemon;

import dev.portfire.model.Patience;
import dev.portfire.model.Undo;
import dev.portfire.pool.Guests;
import dev.portfire.pool.Pool;
import dev.portfire.run.Runner;
import dev.portfire.run.Runs;
import dev.portfire.template.Catalogue;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.vmm.Backend;
import dev.portfire.vmm.Backends;
import dev.portfire.vmm.Owner;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;

/** The core, wired. It needs no Quarkus, so the CLI can run code with no daemon. */
public final class Engine implements Closeable {
  static {
    // Vert.x's own resolver falls back to public DNS servers on a host that names none.
    System.setProperty("vertx.disableDnsResolver", "true");
  }

  private final Undo parts;
  private final Backend backend;
  private final Keys keys;
  private final Pool pool;
  private final Runs runs;
  private final ByteBudget budget;

  /** The pool stays empty until it is told to fill. */
  public Engine(Settings settings) throws IOException {
    settings.checkNames();
    LimitPolicy policy = settings.limits();
    Patience patience = settings.patience();
    int poolSize = settings.poolSize();
    var admission = new Admission(settings.capacity());
    budget = new ByteBudget(settings.queueBytes());
    Path home = settings.home().create();
    try (var undo = new Undo()) {
      Owner owner = undo.own(new Owner(home));
      keys = Keys.open(settings.home().adminKey());
      backend = undo.own(Backends.start(backendOptions(settings), home, owner));
      var catalogue = new Catalogue(settings.app(), home, owner);
      var guests =
          new Guests(backend, settings.useSnapshots(), home, owner, policy.defaults(), patience);
      owner.tidy(
          () -> {
            catalogue.removeUnused();
            guests.removeStale(catalogue.base());
          });
      pool = undo.own(new Pool(guests, catalogue.base(), policy.defaults(), poolSize));
      runs =
          undo.own(
              new Runs(
                  catalogue,
                  policy,
                  admission,
                  new Runner(pool, backend.isolation(), patience),
                  patience));
      parts = undo.handOver();
    }
  }

  private static Backends.Options backendOptions(Settings settings) {
    return new Backends.Options(
        settings.isolations(),
        () -> settings.app().resolve("portfire-helper"),
        settings.path(Setting.HELPER_SOCKET).orElse(null),
        settings.firecracker().orElse(null),
        settings.path(Setting.QEMU_PATH).orElse(null),
        settings.cache(),
        settings.patience());
  }

  public String description() {
    return backend.isolation().word() + " (" + backend.description() + ")";
  }

  Keys keys() {
    return keys;
  }

  Pool pool() {
    return pool;
  }

  public Runs runs() {
    return runs;
  }

  ByteBudget budget() {
    return budget;
  }

  /** Cancels the runs, and destroys every VM. */
  @Override
  public synchronized void close() {
    parts.close();
  }
}
