package dev.portfire.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.TestPostgres;
import dev.portfire.fleet.HostInfo;
import dev.portfire.fleet.Leases;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.store.PostgresAddress;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jdbi.v3.core.Handle;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A simulated host that can renew its lease, but cannot do its work, does not pass for sound. */
@Tag("postgres")
class StandingTest {
  private static final Duration LEASE = Duration.ofSeconds(9);

  private final String url = TestPostgres.shared().newDatabase();
  private final String role = "r" + Ids.next();
  private final Handle database = TestPostgres.connect(url);
  private SimulatedHost ailing;
  private SimulatedHost sound;

  @BeforeEach
  void join(@TempDir Path homes) throws IOException {
    database.execute("CREATE ROLE " + role + " SUPERUSER LOGIN");
    ailing =
        new SimulatedHost(
            homes,
            "ailing",
            new PostgresAddress(url.replace("user=test", "user=" + role), null),
            LEASE);
    ailing.keepUp();
    eventually(ailing.fleet::isSenior);
    sound = new SimulatedHost(homes, "sound", new PostgresAddress(url, null), LEASE);
  }

  @AfterEach
  void leave() {
    sound.close();
    ailing.close();
    database.close();
  }

  private static void eventually(Callable<Boolean> condition) {
    org.awaitility.Awaitility.await().atMost(Duration.ofMinutes(2)).until(condition);
  }

  private boolean isListedAs(HostInfo.HostState state) {
    return sound.fleet.leases().list().stream()
        .anyMatch(host -> host.name().equals("ailing") && host.state() == state);
  }

  private List<Integer> connections(String condition) {
    return database
        .select("SELECT pid FROM pg_stat_activity WHERE usename = ? AND " + condition, role)
        .mapTo(int.class)
        .list();
  }

  private void isSetAsideUntil(Runnable cure) {
    eventually(() -> ailing.fleet.isFenced() && sound.fleet.isSenior());
    assertThat(isListedAs(HostInfo.HostState.SERVING)).isFalse();
    cure.run();
    eventually(() -> ailing.fleet.isFresh() && isListedAs(HostInfo.HostState.SERVING));
  }

  @Test
  void oneThatIsLeftOnlyTheConnectionOfItsLease() {
    eventually(() -> connections("query LIKE 'UPDATE leases%offers%'").size() == 1);
    List<Integer> line = connections("query LIKE 'UPDATE leases%offers%'");
    database.execute("ALTER ROLE " + role + " NOLOGIN");
    eventually(
        () -> {
          connections("pid <> " + line.getFirst())
              .forEach(pid -> database.execute("SELECT pg_terminate_backend(?)", pid));
          return !ailing.core.store.isWritable();
        });
    assertThat(connections("true")).isEqualTo(line);
    isSetAsideUntil(() -> database.execute("ALTER ROLE " + role + " LOGIN"));
  }

  @Test
  void oneThatCannotTakeInTheOthersChanges() {
    var deaf = new AtomicBoolean(true);
    ailing
        .core
        .store
        .news()
        .on(
            "hard",
            _ -> {
              if (deaf.get()) {
                throw new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "as a test");
              }
            });
    sound.core.store.news().tell("hard", "");
    isSetAsideUntil(() -> deaf.set(false));
  }

  @Test
  void oneThatIsDrainedStaysSoWhenItJoinsAnew() {
    Leases.drain(database, "ailing", true);
    eventually(ailing.fleet::isDraining);
    String old = ailing.fleet.lease();
    database.execute("DELETE FROM leases WHERE id = ?", old);
    eventually(() -> !ailing.fleet.lease().equals(old) && ailing.fleet.isFresh());
    assertThat(isListedAs(HostInfo.HostState.DRAINING)).isTrue();
  }
}
