package dev.portfire.store;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import java.time.Duration;
import java.util.List;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;

/**
 * The tables that this release expects of a fleet's database. It also takes a later release's, for
 * as long as that says so.
 */
record PostgresSchema(int version, List<String> locations) {
  static final PostgresSchema CURRENT = new PostgresSchema(1, List.of("classpath:db/postgres"));

  private static final String OF_TLS = "(?s).*(SSL|PKIX|certif|could not be verified).*";
  private static final int OLDEST_SERVER = 14;

  /**
   * Zero for a new database. An outage is a {@link Refusal}, and what will not pass by itself is
   * not.
   */
  int versionAt(PostgresAddress address) {
    try (Handle database = Jdbi.open(address.source(Database.WAIT))) {
      if (!ask(
          database,
          "SELECT CAST(current_setting('server_version_num') AS INTEGER) >= "
              + OLDEST_SERVER * 10_000
              + " AND current_setting('server_encoding') = 'UTF8'")) {
        throw new SetupException(
            address + " must be of version " + OLDEST_SERVER + " or later, with the encoding UTF8");
      }
      if (ask(database, "SELECT to_regclass('fleet') IS NULL")) {
        return 0;
      }
      int found =
          database
              .select(
                  "SELECT max(CAST(version AS INTEGER)) FROM flyway_schema_history WHERE success")
              .mapTo(int.class)
              .one();
      if (ask(database, "SELECT oldest_schema > " + version + " FROM fleet")) {
        throw new SetupException(
            "%s has schema %d, from a newer Portfire, and this one with its %d is too old for that. Upgrade this host"
                .formatted(address, found, version));
      }
      return found;
    } catch (JdbiException e) {
      String reason = Database.reason(e);
      if (Postgres.isBreak(e) && !reason.matches(OF_TLS)) {
        throw new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "cannot reach " + address + ": " + reason);
      }
      throw new SetupException(
          "cannot use "
              + address
              + ": "
              + reason
              + (reason.matches(OF_TLS)
                  ? ". Beyond loopback its certificate is checked: add ?sslrootcert=FILE to the"
                      + " URL, or ?sslmode=disable"
                  : ""),
          e);
    }
  }

  private static boolean ask(Handle database, String question) {
    return database.select(question).mapTo(boolean.class).one();
  }

  /** Flyway lets one host migrate, and the others wait. */
  void reach(PostgresAddress address) {
    if (versionAt(address) < version) {
      Migrations.apply(locations, address.source(Duration.ofHours(1)), address.toString());
    }
  }
}
