package dev.portfire.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class NewcomersTest {
  private final Newcomers newcomers = new Newcomers(Duration.ofHours(1));

  @Test
  void aPauseWaitsOnlyWhileAYoungProcessRuns() {
    assertThat(newcomers.headStartLeft()).isZero();
    newcomers.started(7);
    newcomers.started(8);
    newcomers.ended(8);
    assertThat(newcomers.headStartLeft()).isBetween(Duration.ofMinutes(1), Duration.ofHours(1));
    newcomers.ended(7);
    assertThat(newcomers.headStartLeft()).isZero();
  }
}
