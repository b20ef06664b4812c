package dev.portfire.tenant;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Shape;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class AdmissionTest {
  private static final Shape SMALL = new Shape(256, 1);
  private static final Shape LARGE = new Shape(4096, 1);

  private final Admission admission =
      new Admission(new Admission.Capacity(3, 1000, 2, Duration.ofMillis(1)));

  private List<Integer> counts() {
    return List.of(admission.running(), admission.queued());
  }

  @Test
  void memoryBoundsRunsAndNobodyOvertakes() {
    Admission.Ticket first = admission.enter(SMALL);
    Admission.Ticket large = admission.enter(LARGE);
    admission.enter(SMALL);
    assertThat(counts()).containsExactly(1, 2);
    assertThatThrownBy(() -> admission.enter(SMALL)).hasMessageContaining("the queue is full");
    first.close();
    first.close();
    assertThat(counts()).as("one that is larger than the host runs alone").containsExactly(1, 1);
    large.close();
    assertThat(counts()).containsExactly(1, 0);
  }

  @Test
  void aWaitThatRunsOutMakesWayForTheNext() {
    admission.enter(SMALL);
    Admission.Ticket large = admission.enter(LARGE);
    admission.enter(SMALL);
    assertThatThrownBy(large::awaitTurn).hasMessageContaining("no room");
    assertThat(counts()).containsExactly(2, 0);
  }
}
