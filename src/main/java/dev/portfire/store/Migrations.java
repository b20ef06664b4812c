package dev.portfire.store;

import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.jdbi.v3.core.Handle;

/**
 * The tables that this release expects.
 *
 * @param locations where Flyway finds the migrations
 */
public record Migrations(int version, List<String> locations) {
  public static final Migrations CURRENT = new Migrations(6, List.of("classpath:db/migration"));

  /** Saves the database as it is. If it fails, nothing is migrated. */
  public interface Backup {
    void take(int version) throws IOException;
  }

  /** Zero for a new database. A newer one is refused: we might misread it, or damage it. */
  int versionOf(Path file, Handle database) {
    int found = 0;
    if (database
        .select("SELECT 1 FROM sqlite_master WHERE name = 'flyway_schema_history'")
        .mapTo(int.class)
        .findOne()
        .isPresent()) {
      found =
          database
              .select(
                  "SELECT coalesce(max(CAST(version AS INTEGER)), 0) FROM flyway_schema_history"
                      + " WHERE success")
              .mapTo(int.class)
              .one();
    }
    if (found > version) {
      throw new SetupException(
          "%s has schema %d, from a newer Portfire; this one knows %d. Upgrade again, or restore a backup from %s"
              .formatted(file, found, version, file.resolveSibling("backups")));
    }
    return found;
  }

  /** Flyway takes half a second to load, so it is loaded only when it has work. */
  void reach(Path file, Backup backup) throws IOException {
    try (var _ = Disk.lock(Path.of(file + ".lock"), Duration.ofMinutes(10))) {
      int found;
      try (Handle database = Sqlite.connect(file)) {
        found = versionOf(file, database);
        if (found == 0) { // so that what expires gives the disk its room back
          database.execute("PRAGMA auto_vacuum = FULL");
          database.execute("VACUUM");
        }
      }
      if (found == version) {
        return;
      }
      if (found > 0) {
        backup.take(found);
      }
      apply(locations, Sqlite.source(file), file.toString());
    }
  }

  /** All that are due, in one transaction. */
  static void apply(List<String> locations, DataSource database, String name) {
    try {
      Flyway.configure(Migrations.class.getClassLoader())
          .dataSource(database)
          .locations(locations.toArray(String[]::new))
          .failOnMissingLocations(true)
          .group(true)
          .load()
          .migrate();
    } catch (FlywayException e) {
      throw new SetupException(
          "cannot migrate " + name + ", which is unchanged: " + Text.printable(Text.cause(e), 500),
          e);
    }
  }
}
