package dev.portfire.store;

import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.Fixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StoreTest {
  @TempDir Path home;
  private final List<Integer> backups = new ArrayList<>();

  private Store open(Migrations migrations) throws IOException {
    return Store.open(home.resolve("portfire.db"), migrations, backups::add);
  }

  private static Migrations later(String directory) {
    return new Migrations(
        Migrations.CURRENT.version() + 1,
        List.of("classpath:db/migration", "classpath:db/" + directory));
  }

  private static int tenants(Store store) {
    return store.read(
        database -> database.select("SELECT count(*) FROM tenants").mapTo(int.class).one());
  }

  @BeforeEach
  void fill() throws IOException {
    new Fixture(home).close();
  }

  @Test
  void aKeptStatementRunsInsideItselfAndAfterItHasFailed() throws IOException {
    String sql = "SELECT abs(?)";
    try (Store store = open(Migrations.CURRENT)) {
      store.write(
          database -> {
            LongUnaryOperator absolute =
                value -> database.select(sql, value).mapTo(long.class).one();
            assertThat(absolute.applyAsLong(-1)).isEqualTo(1);
            assertThat(
                    database
                        .select(sql, -20)
                        .map((row, _) -> absolute.applyAsLong(-3) + row.getLong(1))
                        .one())
                .isEqualTo(23);
            assertThatThrownBy(() -> absolute.applyAsLong(Long.MIN_VALUE))
                .hasMessageContaining("overflow");
            assertThat(absolute.applyAsLong(-4)).isEqualTo(4);
          });
      int vacuum =
          store.read(database -> database.select("PRAGMA auto_vacuum").mapTo(int.class).one());
      assertThat(vacuum).isEqualTo(1);
    }
  }

  @Test
  void aMigrationComesAfterABackupAndThereIsNoWayBack() throws IOException {
    open(Migrations.CURRENT).close();
    assertThat(backups).isEmpty();
    try (Store store = open(later("next"))) {
      assertThat(tenants(store)).isEqualTo(1);
    }
    int current = Migrations.CURRENT.version();
    assertThat(backups).containsExactly(current);
    assertThatThrownBy(() -> open(Migrations.CURRENT))
        .hasMessageContaining("schema " + (current + 1) + ", from a newer Portfire");
  }

  @ParameterizedTest
  @CsvSource({
    "1, gate_objects sandboxes stored_items templates template_tags",
    "2, sandboxes stored_items templates template_tags",
    "3, templates template_tags",
    "4, ''",
    "5, ''"
  })
  void anEarlierDatabaseOpensWhole(int schema, String laterTables) throws IOException {
    try (Store store = open(Migrations.CURRENT)) {
      store.write(
          database -> {
            database.execute("ALTER TABLE tenants DROP COLUMN min_isolation");
            Stream.of(((schema < 5 ? "watch_notes default_limits " : "") + laterTables).split(" "))
                .filter(table -> !table.isEmpty())
                .forEach(table -> database.execute("DROP TABLE " + table));
            if (schema < 3) {
              database.execute("ALTER TABLE tenants DROP COLUMN disk_mib");
            }
            database.execute("DELETE FROM flyway_schema_history WHERE version + 0 > ?", schema);
          });
    }
    try (Store store = open(Migrations.CURRENT)) {
      assertThat(tenants(store)).isEqualTo(1);
      store.write(
          database ->
              database.execute(
                  "INSERT INTO gate_objects VALUES ('default', 'grant', 'default', '{}')"));
      store.write(database -> database.execute("DELETE FROM sandboxes"));
    }
    assertThat(backups).containsExactly(schema);
  }

  @Test
  void aFailedBackupOrMigrationChangesNothing() throws IOException {
    assertThatThrownBy(
            () ->
                Store.open(
                    home.resolve("portfire.db"),
                    later("next"),
                    _ -> {
                      throw new IOException("no room");
                    }))
        .hasMessage("no room");
    assertThatThrownBy(() -> open(later("broken"))).hasMessageContaining("cannot migrate");
    try (Store store = open(Migrations.CURRENT)) {
      assertThat(tenants(store)).isEqualTo(1);
    }
  }

  @Test
  void aFullDatabaseRefusesWholeChangesAndRecovers() throws IOException {
    try (Store store = open(Migrations.CURRENT)) {
      Consumer<Handle> change =
          database -> {
            database.execute("DELETE FROM tenants");
            database.execute("INSERT INTO stored_totals VALUES (?, 0)", "secret".repeat(100_000));
          };
      store.write(database -> database.select("PRAGMA max_page_count = 1").mapTo(int.class).one());
      assertThat(refusal(() -> store.write(change)))
          .startsWith("storage_unavailable")
          .contains("full")
          .doesNotContain("secret");
      assertThat(List.of(tenants(store), store.isWritable())).containsExactly(1, false);
      store.write(
          database -> database.select("PRAGMA max_page_count = 99999").mapTo(int.class).one());
      store.write(change);
      assertThat(List.of(tenants(store), store.isWritable())).containsExactly(0, true);
    }
  }

  @Test
  void whatIsDeletedGivesItsRoomBack() throws IOException {
    try (Store store = open(Migrations.CURRENT)) {
      store.write(
          database ->
              database.execute("INSERT INTO stored_totals VALUES (?, 0)", "x".repeat(9 << 20)));
      store.write(database -> database.execute("DELETE FROM stored_totals"));
    }
    assertThat(Files.size(home.resolve("portfire.db"))).isLessThan(1 << 20);
  }

  @Test
  void anyDirectorysNameWillDo() throws IOException {
    Path odd = Files.createDirectory(home.resolve("a b?c#d%20"));
    new Fixture(odd).close();
    assertThat(Files.size(odd.resolve("portfire.db"))).isPositive();
    assertThat(
            PosixFilePermissions.toString(
                Files.getPosixFilePermissions(odd.resolve("portfire.db"))))
        .isEqualTo("rw-------");
  }
}
