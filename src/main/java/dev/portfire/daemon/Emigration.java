package dev.portfire.daemon;

import dev.portfire.fleet.Bucket;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.run.Roster;
import dev.portfire.sandbox.Holdover;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.storage.FleetLockers;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Migrations;
import dev.portfire.store.Postgres;
import dev.portfire.store.Store;
import dev.portfire.store.Transplant;
import dev.portfire.template.SharedImages;
import dev.portfire.template.Template;
import dev.portfire.vmm.Owner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.logging.Logger;
import org.jdbi.v3.core.Handle;

/**
 * Moves a single host's data into a new fleet. The bucket is filled first, and the database in one
 * transaction, so a failure leaves the fleet empty and the home as it was.
 */
public final class Emigration {
  private static final Logger LOG = Logger.getLogger(Emigration.class.getName());

  /** What was moved. */
  public record Moved(Map<String, Long> rows, int images, int lockers, String kept) {}

  private Emigration() {}

  public static Moved carryOut(Settings settings) throws IOException {
    FleetOptions options = FleetOptions.require(settings);
    Home home = settings.home();
    if (!Files.exists(home.database())) {
      throw new SetupException(
          "there is no " + home.database() + " to move, or this user may not read it");
    }
    try (var _ = home.claim();
        var owner = new Owner(home.path());
        Store fleet = Postgres.open(options.database(), options.connections());
        Bucket bucket = Bucket.of(options.bucket(), fleet)) {
      Engine.keepNativeCodeIn(owner.workspace());
      fleet.read(database -> requireEmpty(database, options));
      bucket.requireTheFleets(fleet);
      bucket.tryOut();
      var lockers =
          new FleetLockers(home.path(), owner.workspace(), fleet, options.strongbox(), bucket);
      Set<String> ids;
      Set<String> images;
      Map<String, Long> rows;
      try (Store own =
          Store.open(
              home.database(),
              Migrations.CURRENT,
              version -> Backup.beforeMigration(home, owner.workspace(), version))) {
        requireAtRest(own);
        home.checkpoints().requireSigningKey();
        ids = Holdover.lockers(own);
        images = sendImages(own, home, new SharedImages(fleet, bucket));
        List<Consumer<Handle>> records =
            new ArrayList<>(
                List.of(Holdover.prepare(own, new Lockers(home.path())), Roster::takeOver));
        LOG.info("sending " + ids.size() + " volumes, snapshots and other lockers ...");
        for (String id : ids) {
          records.add(lockers.takeOver(id));
        }
        rows = record(own, fleet, home, options, records);
      }
      Path kept = Path.of(home.database() + ".migrated");
      Disk.writeAtomically(home.lease(), "");
      Files.move(home.database(), kept, StandardCopyOption.ATOMIC_MOVE);
      Files.deleteIfExists(home.path().resolve(Lockers.KEY_FILE));
      for (String id : ids) {
        lockers.tookOver(id);
      }
      return new Moved(rows, images.size(), ids.size(), kept.toString());
    }
  }

  private static boolean requireEmpty(Handle database, FleetOptions options) {
    if (!options.strongbox().readAll(database).isEmpty()) {
      throw new SetupException(
          options.database()
              + " has a fleet already, and two hosts' data cannot be merged. Use an empty database,"
              + " and start no daemon on it first");
    }
    return true;
  }

  private static void requireAtRest(Store own) {
    List<String> running = Holdover.running(own);
    if (!running.isEmpty()) {
      throw new SetupException(
          "nothing was moved, since sandboxes are running: "
              + Text.printable(String.join(" ", running), 400)
              + ". Start the daemon without the fleet's settings, and pause or kill them");
    }
  }

  private static Set<String> sendImages(Store own, Home home, SharedImages shared)
      throws IOException {
    Set<String> images = new TreeSet<>(own.column(String.class, "SELECT image FROM templates"));
    Sandboxes.rootImages(own).forEach(name -> images.add(Template.imageOf(Path.of(name))));
    LOG.info("sending " + images.size() + " images ...");
    for (String image : images) {
      shared.send(home.path().resolve("images").resolve(image));
    }
    return images;
  }

  private static Map<String, Long> record(
      Store own, Store fleet, Home home, FleetOptions options, List<Consumer<Handle>> records)
      throws IOException {
    Map<String, String> files = SharedFiles.of(home);
    Consumer<Handle> start = home.checkpoints().sharingStart();
    Map<String, Long> rows = new TreeMap<>();
    LOG.info("copying the records ...");
    fleet.write(
        transaction -> {
          var _ = requireEmpty(transaction, options);
          transaction.execute("SET LOCAL idle_in_transaction_session_timeout = 0");
          transaction.execute("SET LOCAL statement_timeout = 0");
          files.forEach((name, content) -> options.strongbox().put(transaction, name, content));
          rows.putAll(Transplant.copy(own, transaction));
          records.forEach(each -> each.accept(transaction));
          start.accept(transaction);
        });
    return rows;
  }
}
