package dev.portfire.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.audit.Event;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class JournalTest {
  @Test
  void aFloodOfDecisionsIsBoundedAndStillAddsUp() {
    List<Event> events = new ArrayList<>();
    var tally = new Tally();
    var journal = new Journal(new Subject("tenant", "key", "run"), events::add, tally);
    for (int count = 0; count < 10_000; count++) {
      journal.denied("name\n" + count / 2, new Denied(Denial.Kind.DNS, "no"));
    }
    journal.close();
    assertThat(journal.denials().first())
        .hasSize(100)
        .startsWith(new Denial(Denial.Kind.DNS, "name\\u000a0", "no"));
    assertThat(journal.denials().truncated()).isTrue();
    assertThat(events).hasSizeLessThan(2100);
    assertThat(
            events.stream()
                .mapToLong(event -> Long.parseLong(event.detail().getOrDefault("count", "1")))
                .sum())
        .isEqualTo(tally.decisions(Denial.Kind.DNS, false))
        .isEqualTo(10_000);
  }
}
