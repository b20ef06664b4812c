package dev.portfire.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import dev.portfire.model.Undo;
import dev.portfire.store.Postgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two hosts, one log. */
@Tag("postgres")
class SharedLogTest {
  @TempDir Path home;
  private Fixture one;
  private Fixture two;

  @BeforeEach
  void open() throws IOException {
    one = new Fixture(home, Fixture.Database.POSTGRES);
    Path other = Files.createDirectories(home.resolve("other/audit"));
    for (String file : Checkpoints.KEYS) {
      Files.copy(home.resolve("audit/" + file), other.resolve(file));
    }
    new Checkpoints(other).beginAsWitness(one.now);
    two = new Fixture(other.getParent(), Postgres.open(Fixture.postgresOf(home), 3));
  }

  @AfterEach
  void close() throws IOException {
    two.close();
    one.close();
  }

  private static void add(Fixture host, int count) {
    for (int index = 0; index < count; index++) {
      host.audit.note(new Event("t", "k", "call", "\0 \ud800", "ok", Map.of("a", "\0 \ud800")));
      host.audit.flush();
    }
    Undo.quietly(host.audit::sign);
  }

  private static Verification verify(Fixture host) throws IOException {
    return Verification.of(
        host.store,
        host.checkpoints,
        true,
        host.checkpoints.publicKeyFile(),
        List.of(),
        host.now.minus(Duration.ofDays(1)));
  }

  @Test
  void bothAddToOneChainAndEitherSeesItCut() throws IOException {
    Stream.of(one, two).parallel().forEach(host -> add(host, 30));
    add(two, 1);
    assertThat(List.of(verify(one), verify(two)))
        .allMatch(found -> found.entries() == 62 && found.faults().isEmpty());
    one.sql("DELETE FROM audit WHERE seq = 62");
    assertThat(verify(two).faults()).singleElement().asString().startsWith("the tail is cut off");
  }

  @Test
  void anEventThatNoHostWroteIsNotSealed() {
    one.audit.linkWhen(() -> false);
    add(one, 1);
    one.sql("UPDATE audit_inbox SET content = replace(content, 'call', 'key.created')");
    two.audit.flush();
    assertThat(one.store.column(String.class, "SELECT action FROM audit ORDER BY seq"))
        .containsExactly("tenant.created", "audit.forged");
  }

  @Test
  void whatOneLetsExpireIsNoLossToTheOtherButOnlyIfItIsSigned() throws IOException {
    add(two, 3);
    add(one, 3);
    Stream.of(one, two).forEach(host -> host.pass(Duration.ofDays(2)));
    add(one, 3);
    one.audit.expire(Duration.ofDays(1));
    add(two, 1);
    assertThat(verify(two).first() + " " + verify(two).faults() + " " + two.audit.isContradicted())
        .isEqualTo("8 [] false");
    one.sql(
        "INSERT INTO audit_starts SELECT 9, replace(line, 'start 7', 'start 9') FROM audit_starts");
    one.sql("DELETE FROM audit WHERE seq <= 9");
    assertThat(verify(two).faults()).isNotEmpty();
  }
}
