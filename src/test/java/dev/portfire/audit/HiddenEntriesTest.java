package dev.portfire.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** SQLite lets any value into any column, and believes what it is told of an index. */
class HiddenEntriesTest {
  @TempDir Path home;

  private List<String> faultsAfter(String... statements) throws IOException {
    try (var core = new Fixture(home)) {
      IntStream.range(0, 9)
          .forEach(_ -> core.audit.note(new Event("t", "k", "call", "", "ok", Map.of())));
      core.audit.flush();
      core.audit.sign();
      List.of(statements).forEach(core::sql);
    }
    try (var core = new Fixture(home)) {
      return Verification.of(
              core.store,
              core.checkpoints,
              true,
              core.checkpoints.publicKeyFile(),
              List.of(),
              core.now)
          .faults();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "tenant = x'74'",
        "action = CAST(action AS BLOB)",
        "happened_at = happened_at + 0.5"
      })
  void aValueOfAnotherTypeIsFound(String change) throws IOException {
    assertThat(faultsAfter("UPDATE audit SET " + change + " WHERE seq = 4"))
        .containsExactly("entry 4 was hidden from queries");
  }

  @Test
  void anEntryCannotBeLeftOutOfTheIndex() throws IOException {
    String index = "CREATE INDEX audit_by_tenant ON audit (tenant, seq)";
    assertThat(
            faultsAfter(
                "DROP INDEX audit_by_tenant",
                index + " WHERE seq <> 4",
                "PRAGMA writable_schema = ON",
                "UPDATE sqlite_master SET sql = '" + index + "' WHERE name = 'audit_by_tenant'"))
        .containsExactly("entry 4 was hidden from queries");
  }
}
