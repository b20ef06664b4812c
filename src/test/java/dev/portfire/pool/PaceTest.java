package dev.portfire.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

class PaceTest {
  private static final Duration LONG = Duration.ofMinutes(1);

  @Test
  void aTurnThatIsClosedTwiceLetsInOnlyOne() throws IOException {
    var pace = new Pace(1, Duration.ofHours(1));
    Pace.Turn first = pace.awaitTurn();
    first.close();
    first.close();
    Pace.Turn second = pace.awaitTurn();
    Future<Pace.Turn> third = Waits.start(pace::awaitTurn);
    assertThatThrownBy(() -> Waits.get(third, Duration.ofMillis(50), "the wait"))
        .hasMessageContaining("took over");
    second.endSoon();
    assertThat(Waits.get(third, LONG, "the wait")).isNotNull();
  }

  @Test
  void aTurnThatNeverEndsOnlyDelaysTheNext() throws IOException {
    var pace = new Pace(1, Duration.ofMillis(10));
    var _ = pace.awaitTurn();
    assertThat(Waits.get(Waits.start(pace::awaitTurn), LONG, "the wait")).isNotNull();
  }
}
