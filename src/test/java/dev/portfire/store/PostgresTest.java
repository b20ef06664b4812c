package dev.portfire.store;

import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.Fixture;
import dev.portfire.TestPostgres;
import dev.portfire.model.Waits;
import dev.portfire.tenant.ApiKey;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jdbi.v3.core.Handle;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("postgres")
class PostgresTest {
  private final String url = TestPostgres.shared().newDatabase();
  private final PostgresAddress address = new PostgresAddress(url, null);

  private static PostgresSchema later(String directory) {
    return new PostgresSchema(
        PostgresSchema.CURRENT.version() + 1,
        List.of("classpath:db/postgres", "classpath:db/" + directory));
  }

  private static List<String> columns(Handle database, String query) {
    return database.select(query).mapTo(String.class).list();
  }

  @Test
  void itHasEachColumnOfASingleHostsInTheSamePlace(@TempDir Path home) throws IOException {
    try (var single = new Fixture(home);
        Store shared = Postgres.open(address, 3)) {
      List<String> tables =
          single.store.column(
              String.class,
              "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'flyway%'");
      assertThat(tables).contains("runs", "audit");
      for (String table : tables) {
        assertThat(
                shared.column(
                    String.class,
                    "SELECT column_name FROM information_schema.columns WHERE table_name = ? ORDER"
                        + " BY ordinal_position",
                    table))
            .as(table)
            .startsWith(
                single
                    .store
                    .column(String.class, "SELECT name FROM pragma_table_info(?)", table)
                    .toArray(String[]::new));
      }
    }
  }

  @Test
  void aReleaseGoesOnBesideTheNextAndStartsAgainOnItsTables(@TempDir Path home) throws IOException {
    try (var old = new Fixture(home, Postgres.open(address, 1))) {
      // The driver keeps a statement from its fifth use on.
      IntStream.range(0, 6).forEach(index -> old.tenant("{'name': 'before" + index + "'}"));
      Postgres.open(address, 3, later("adjacent")).close();
      old.tenant("{'name': 'during'}");
      old.keys.create(Caller.ADMIN, Fixture.json("{}", ApiKey.KeyRequest.class));
    }
    try (var again = new Fixture(home, Postgres.open(address, 3))) {
      assertThat(again.tenants.find("during")).isPresent();
      assertThat(again.store.column(Long.class, "SELECT DISTINCT gpus FROM tenants"))
          .containsExactly(0L);
    }
  }

  @Test
  void aReleaseIsShutOutByTablesThatSaySo() {
    Postgres.open(address, 3, later("exclusive")).close();
    assertThatThrownBy(() -> Postgres.open(address, 3))
        .hasMessageContaining("from a newer Portfire");
  }

  @Test
  void changesOfOneTurnSeeEachOther() {
    try (Store store = Postgres.open(address, 8)) {
      store.change("INSERT INTO stored_totals VALUES ('a', 0)");
      IntStream.range(0, 40)
          .mapToObj(
              _ ->
                  CompletableFuture.runAsync(
                      () ->
                          store.write(
                              "a",
                              transaction ->
                                  transaction.execute(
                                      "UPDATE stored_totals SET bytes = ?",
                                      Long.parseLong(
                                              columns(
                                                      transaction,
                                                      "SELECT bytes FROM stored_totals")
                                                  .getFirst())
                                          + 1)),
                      Thread::startVirtualThread))
          .toList()
          .forEach(CompletableFuture::join);
      assertThat(store.column(Long.class, "SELECT bytes FROM stored_totals")).containsExactly(40L);
    }
  }

  @Test
  void aFailureKeepsUsersDataOutOfItsMessage() {
    try (Store store = Postgres.open(address, 3)) {
      Consumer<Handle> insert =
          database -> database.execute("INSERT INTO stored_totals VALUES (?, 0)", "secret");
      assertThat(refusal(() -> store.write(insert.andThen(insert))))
          .startsWith("storage_unavailable")
          .doesNotContain("secret");
      assertThat(store.column(String.class, "SELECT tenant FROM stored_totals")).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCommitThatGetsNoAnswerIsFoundToBeMadeOrNot(boolean arrives) throws IOException {
    Postgres.open(address, 3).close();
    int port = URI.create(url).getPort();
    var armed = new AtomicBoolean();
    try (var proxy = new ServerSocket(0, 10, InetAddress.getLoopbackAddress())) {
      var _ = Waits.start(() -> relay(proxy, port, armed, arrives));
      try (Store store =
          Postgres.open(
              new PostgresAddress(url.replace(":" + port, ":" + proxy.getLocalPort()), null), 3)) {
        Throwable failure =
            org.assertj.core.api.Assertions.catchThrowable(
                () ->
                    store.write(
                        transaction ->
                            armed.set(
                                transaction.execute("INSERT INTO stored_totals VALUES ('a', 0)")
                                    > 0)));
        assertThat(armed).as("the commit was cut").isFalse();
        assertThat(
                List.of(
                    failure == null,
                    store.column(String.class, "SELECT tenant FROM stored_totals").contains("a")))
            .containsOnly(arrives);
      }
    }
  }

  /**
   * Once it is armed, it hangs up on the next that a client sends, which the server may still get.
   */
  private static boolean relay(ServerSocket proxy, int port, AtomicBoolean armed, boolean arrives)
      throws IOException {
    while (true) {
      Socket client = proxy.accept();
      var server = new Socket(InetAddress.getLoopbackAddress(), port);
      var _ = Waits.start(() -> server.getInputStream().transferTo(client.getOutputStream()));
      var _ =
          Waits.start(
              () -> {
                try (client;
                    server) {
                  byte[] piece = new byte[8192];
                  for (int length; (length = client.getInputStream().read(piece)) > 0; ) {
                    boolean cut = armed.getAndSet(false);
                    if (cut) {
                      client.close();
                    }
                    server.getOutputStream().write(piece, 0, cut && !arrives ? 0 : length);
                  }
                }
                return true;
              });
    }
  }
}
