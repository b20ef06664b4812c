package dev.portfire.model;

import static dev.portfire.model.Isolation.CONTAINER;
import static dev.portfire.model.Isolation.EMULATED;
import static dev.portfire.model.Isolation.GVISOR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Sets;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LevelsTest {
  private static Levels offering(Isolation usual, Isolation... levels) {
    return new Levels(
        Stream.of(levels)
            .map(
                each ->
                    new Level(each, "", each == EMULATED ? Set.of() : Set.of(Capability.BUILDS)))
            .toList(),
        usual,
        Map.of());
  }

  @ParameterizedTest
  @CsvSource({
    ",,EMULATED",
    "emulated,,EMULATED",
    "container,,GVISOR",
    "' Strongest ',,GVISOR",
    ",CONTAINER,GVISOR",
    "emulated,GVISOR,GVISOR"
  })
  void aLevelThatIsMissingGivesWayToTheNextStronger(
      String asked, Isolation minimum, Isolation given) {
    assertThat(offering(EMULATED, GVISOR, EMULATED).choose(asked, minimum).isolation())
        .isEqualTo(given);
  }

  @Test
  void aClientThatWouldTakeAnythingGetsTheUsualLevel() {
    assertThat(offering(GVISOR, GVISOR, CONTAINER).choose("emulated", null).isolation())
        .isEqualTo(GVISOR);
  }

  @Test
  void onNoHostDoesAnythingFallBelowWhatWasAsked() {
    for (Set<Isolation> offered : Sets.powerSet(EnumSet.allOf(Isolation.class))) {
      Isolation[] sorted = offered.stream().sorted().toArray(Isolation[]::new);
      for (Isolation asked : offered.isEmpty() ? sorted : Isolation.values()) {
        for (Isolation minimum : Isolation.values()) {
          Levels levels = offering(sorted[sorted.length - 1], sorted);
          if (sorted[0].isAtLeast(asked) && sorted[0].isAtLeast(minimum)) {
            assertThat(levels.choose(asked.word(), minimum).isolation())
                .isLessThanOrEqualTo(asked)
                .isLessThanOrEqualTo(minimum)
                .isIn(offered);
          } else {
            assertThatThrownBy(() -> levels.choose(asked.word(), minimum))
                .hasMessageContaining("this host offers only " + sorted[0].word());
          }
        }
      }
    }
  }

  @Test
  void whatOnlyAWeakerLevelCanDoIsRefused() {
    assertThatThrownBy(
            () -> offering(GVISOR, GVISOR, EMULATED).able(Capability.BUILDS, null, "RUN"))
        .hasMessageContaining("cannot run a build's steps");
    Levels levels = offering(EMULATED, GVISOR, EMULATED);
    assertThat(levels.able(Capability.BUILDS, null, "RUN").isolation()).isEqualTo(EMULATED);
    assertThatThrownBy(() -> levels.able(Capability.BUILDS, CONTAINER, "RUN"))
        .hasMessage("RUN: the isolation gvisor cannot run a build's steps");
  }
}
