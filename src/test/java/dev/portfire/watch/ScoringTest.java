package dev.portfire.watch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.store.Migrations;
import dev.portfire.store.Store;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScoringTest {
  private static Conduct doing(Feature feature, long amount) {
    var conduct = new Conduct();
    conduct.set(feature, amount);
    return conduct;
  }

  @ParameterizedTest
  @CsvSource({
    "60, 500, 1, 0, [mining]",
    "59, 500, 1, 0, []",
    "60, 350, 1, 0, []",
    "60, 500, 500, 0, []",
    "10, 0, 0, 10, [denials]",
    "100, 0, 0, 9, []"
  })
  void loadsAndBurstsAreJudgedOverTime(
      int seconds, long cpuMs, long calls, long denials, String broken) {
    var rules = new Rules(50);
    IntStream.rangeClosed(1, seconds)
        .forEach(second -> rules.add(new Rules.Stretch(1000L * second, cpuMs, calls, denials)));
    assertThat(rules.broken(new Conduct(), 1).keySet()).hasToString(broken);
  }

  private static Set<String> afterTrying(IntFunction<String> place) {
    var conduct = new Conduct();
    IntStream.range(100, 140).mapToObj(place).forEach(conduct::tried);
    return new Rules(50).broken(conduct, 1).keySet();
  }

  @Test
  void aScanIsManyPortsOrManyBareAddresses() {
    assertThat(afterTrying(number -> "db.test:" + number)).containsExactly("scan");
    assertThat(afterTrying(number -> "127.0.1." + number + ":22")).containsExactly("scan");
    assertThat(afterTrying(_ -> "127.0.0.1:8000")).as("waiting for a server").isEmpty();
    assertThat(afterTrying(number -> "127.0.0.1:40" + number)).as("answering clients").isEmpty();
    assertThat(afterTrying(number -> number + ".test:443")).as("crawling").isEmpty();
  }

  @Test
  void eachTenantAndTemplateLearnsItsOwnAndKeepsIt(@TempDir Path home) throws IOException {
    try (Store store = Store.open(home.resolve("portfire.db"), Migrations.CURRENT, _ -> {})) {
      var memory = new Memory(store, InstantSource.system());
      Conduct forking = doing(Feature.PROCESSES, 2000);
      for (int run = 0; run < 50; run++) {
        assertThat(memory.baseline("a", "base").judge(forking).score()).as("too few").isZero();
        memory.learn("a", "base", doing(Feature.PROCESSES, 2), false);
        memory.learn("b", "base", run % 10 == 0 ? forking : new Conduct(), false);
      }
      memory.save();
      var restarted = new Memory(store, InstantSource.system());
      assertThat(restarted.baseline("a", "base").judge(forking).reasons())
          .containsExactly(
              "it started 2,000 processes, against 2 for the earlier tasks that are most like it");
      assertThat(restarted.baseline("a", "base").judge(doing(Feature.PROCESSES, 9)).flagged())
          .isFalse();
      assertThat(restarted.baseline("b", "base").judge(forking).score()).isZero();
      assertThat(restarted.baseline("a", "other").judge(forking).comparedWith()).isZero();
      for (int repeat = 0; repeat < 15; repeat++) {
        assertThat(restarted.baseline("a", "base").judge(forking).flagged()).isTrue();
        restarted.learn("a", "base", forking, true);
      }
      assertThat(restarted.baseline("a", "base").judge(forking).flagged())
          .as("it is normal now")
          .isFalse();
      restarted.forget("a");
      assertThat(restarted.baseline("a", "base").judge(forking).comparedWith()).isZero();
    }
  }
}
