package dev.portfire.run;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class PostponementsTest extends Ticker {
  private long seconds;

  @Override
  public long read() {
    return Duration.ofSeconds(seconds).toNanos();
  }

  @Test
  void eachFailureDoublesThePauseUpToTwoMinutes() {
    var postponements = new Postponements(this);
    List<Long> pauses = new ArrayList<>();
    for (int failure = 0; failure < 7; failure++) {
      long began = seconds;
      postponements.add("run");
      while (postponements.current().contains("run")) {
        seconds++;
      }
      pauses.add(seconds - began);
    }
    assertThat(pauses).containsExactly(5L, 10L, 20L, 40L, 80L, 120L, 120L);
  }
}
