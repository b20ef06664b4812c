package dev.portfire.audit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.Fixture;
import dev.portfire.OnBothDatabases;
import dev.portfire.model.Digests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@OnBothDatabases
class AuditTest {
  @org.junit.jupiter.params.Parameter Fixture.Database kind;

  @TempDir Path home;
  private Fixture core;

  /** Ten entries, all signed. */
  @BeforeEach
  void fill() throws IOException {
    core = new Fixture(home, kind);
    add(9);
  }

  @AfterEach
  void close() throws IOException {
    core.close();
  }

  private void add(int count) throws IOException {
    IntStream.range(0, count)
        .forEach(_ -> core.audit.note(new Event("t", "k", "call", "é\n", "ok", Map.of("a", "b"))));
    core.audit.flush();
    core.audit.sign();
  }

  private Verification verify(Path... copies) throws IOException {
    return Verification.of(
        core.store,
        core.checkpoints,
        core.checkpoints.hasSigningKey(),
        core.checkpoints.publicKeyFile(),
        List.of(copies),
        core.now.minus(Duration.ofDays(1)));
  }

  @Test
  void anUntouchedLogIsIntact() throws IOException {
    core.audit.note(Event.ofDaemon("late", Map.of()));
    core.audit.flush();
    assertThat(verify()).isEqualTo(new Verification(1, 11, 2, 1, List.of()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          UPDATE audit SET outcome = 'no' WHERE seq = 4                | entry 4 was edited
          UPDATE audit SET happened_at = 1 WHERE seq = 4               | entry 4 was edited
          UPDATE audit SET tenant = 'tk', key_id = '' WHERE seq = 4    | entry 4 was edited
          UPDATE audit SET detail = '{"a":"c"}' WHERE seq = 4          | entry 4 was edited
          UPDATE audit SET detail = 'null' WHERE seq = 4               | entry 4 was edited
          DELETE FROM audit WHERE seq = 4                              | entries 4 to 4 were removed
          DELETE FROM audit WHERE seq < 3                              | entries 1 to 2 were removed
          DELETE FROM audit WHERE seq = 10                             | the tail is cut off
          DELETE FROM audit                                            | the tail is cut off
          """)
  void tamperingIsFound(String statement, String fault) throws IOException {
    core.sql(statement);
    assertThat(verify().faults()).singleElement().asString().startsWith(fault);
  }

  @Test
  void aMissingKeyIsNotMadeAnewAndAnAuditorNeedsNone() throws IOException {
    Files.delete(home.resolve("audit/signing.key"));
    assertThatThrownBy(() -> new Audit(core.store, core.checkpoints, core.clock))
        .hasMessageContaining("portfire.audit.directory");
    assertThat(verify().faults()).isEmpty();
    core.sql("UPDATE audit SET outcome = 'no' WHERE seq = 4");
    assertThat(verify().faults()).containsExactly("entry 4 was edited");
  }

  @Test
  void aCutIsNotCoveredUpByWhatIsWrittenNext() throws IOException {
    add(5);
    core.sql("DELETE FROM audit WHERE seq > 12");
    core.pass(Duration.ofSeconds(1));
    add(9);
    assertThat(verify().faults())
        .singleElement()
        .asString()
        .startsWith("entry 15 is not the one that was signed");
    core.close();
    core = new Fixture(home, kind);
    assertThat(core.audit.isContradicted()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, 10})
  void anEntryCannotBeAddedThoughItChains(long after) throws IOException {
    var stranger = new Seal(otherKeys().signingKey());
    core.store.write(
        database ->
            AuditEntry.after(
                    after,
                    Audit.newest(database).hash(),
                    core.now,
                    Event.ofDaemon("forged", Map.of()))
                .insert(database, stranger));
    add(1);
    assertThat(verify().faults())
        .containsExactly("entry " + (after + 1) + " was not written by Portfire");
  }

  private Checkpoints otherKeys() throws IOException {
    var other = new Checkpoints(Files.createDirectory(home.resolve("other")));
    other.makeKeysIfMissing();
    return other;
  }

  @Test
  void theSigningKeyCannotPassOffRecentEntriesAsExpired() throws IOException {
    Path copy = Files.copy(home.resolve("audit/head"), home.resolve("copy"));
    add(1);
    Audit.Link last = core.store.read(Audit::newest);
    add(1);
    core.checkpoints.write(
        Checkpoints.START,
        List.of(
            Checkpoint.sign(
                Checkpoints.START,
                last.seq(),
                last.hash(),
                Instant.EPOCH,
                core.checkpoints.signingKey())));
    Files.delete(home.resolve("audit/history"));
    core.sql("DELETE FROM audit WHERE seq <= 11");
    assertThat(verify(copy).faults()).singleElement().asString().contains("within the retention");
  }

  @Test
  void aCheckpointCannotBeForgedOrRemoved() throws IOException {
    Path head = home.resolve("audit/head");
    Files.writeString(head, Files.readString(head).replace("head 10", "head 9"));
    assertThat(verify().faults())
        .containsExactly("the checkpoint of entry 9 has a wrong signature");
    Files.delete(head);
    assertThat(verify().faults()).singleElement().asString().startsWith("there is no checkpoint");
    core.close();
    core = new Fixture(home, kind);
    assertThat(core.audit.isContradicted()).isTrue();
  }

  @Test
  void aCopyFromTheDaemonsLogOutweighsTheWholeHome() throws IOException {
    Path log =
        Files.writeString(
            home.resolve("log"),
            "\uFEFFnoise\r\nINFO audit checkpoint: "
                + Files.readString(home.resolve("audit/head")).strip()
                + "\r\n");
    core.sql("DELETE FROM audit WHERE seq > 5");
    Files.delete(home.resolve("audit/head"));
    Files.delete(home.resolve("audit/history"));
    add(1);
    assertThat(verify().faults()).isEmpty();
    assertThat(verify(log).faults()).singleElement().asString().startsWith("the tail is cut off");
  }

  @Test
  void entriesExpireByTheirCheckpointsTimeAndTheRestStillVerifies() throws IOException {
    core.pass(Duration.ofDays(2));
    add(3);
    core.pass(Duration.ofHours(2));
    add(1);
    core.audit.expire(Duration.ofDays(1));
    assertThat(verify()).isEqualTo(new Verification(11, 4, 4, 0, List.of()));
    core.sql("UPDATE audit SET happened_at = 0");
    core.audit.expire(Duration.ofDays(1));
    assertThat(verify().faults()).hasSize(4);
  }

  @Test
  void aFloodOfStrangersIsCountedAndNotListed() {
    IntStream.range(0, 5000)
        .forEach(_ -> core.audit.noteStranger(Event.ofDaemon("knock", Map.of())));
    core.audit.flush();
    List<AuditEntry> entries =
        Fixture.json("{'cursor': '10', 'limit': 1000}", AuditQuery.class)
            .ask(core.store, null)
            .entries();
    assertThat(entries.getLast().action()).isEqualTo("calls.unlisted");
    assertThat(entries.size() - 1 + Integer.parseInt(entries.getLast().detail().get("count")))
        .isEqualTo(5000);
  }

  /** As docs/audit.md has it, so that anyone can check an export. */
  @Test
  void theHashIsOfEachFieldWithItsLength() {
    assertThat(
            AuditEntry.after(
                    6,
                    "p",
                    Instant.ofEpochMilli(42),
                    new Event("t", "", "a", "é", "ok", Map.of("z", "1", "b", "2")))
                .hash())
        .isEqualTo(Digests.of("1:p1:72:421:t0:1:a2:é2:ok1:b1:21:z1:1"));
  }

  @Test
  void aFloodFromProgramsIsWrittenWholeAndLeavesRoomForOthers(@TempDir Path other)
      throws IOException {
    try (var flooded = new Fixture(other, kind)) {
      for (int count = 0; count < 12_000; count++) {
        flooded.audit.noteInTurn(Event.ofDaemon("flood", Map.of()));
      }
      flooded.audit.note(Event.ofDaemon("other", Map.of()));
      assertThat(flooded.audit.unlisted()).isZero();
    }
  }
}
