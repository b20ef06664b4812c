package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.audit.Event;
import dev.portfire.model.Text;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * One run's decisions, for its result, the audit log and the metrics. A program chooses how many
 * there are, so repeats, and all past the first thousand, are logged as counts when it ends.
 */
final class Journal {
  private static final int MAX_LISTED = 100;
  private static final int MAX_ENTRIES = 1000;
  private static final int MAX_TEXT = 300;

  private final Subject subject;
  private final Consumer<Event> audit;
  private final Tally tally;
  private final Set<Denial> denials = new LinkedHashSet<>();
  private final Map<Event, Long> counted = new LinkedHashMap<>();
  private volatile Mask mask = Mask.NONE;
  private int allowances;
  private boolean closed;

  Journal(Subject subject, Consumer<Event> audit, Tally tally) {
    this.subject = subject;
    this.audit = audit;
    this.tally = tally;
  }

  /** For the values that the program knows, and so could put in a name or a path. */
  void hide(Mask values) {
    mask = values;
  }

  JsonNode masked(JsonNode tree) {
    return GateJson.masked(tree, mask);
  }

  /** For something allowed that has an entry of its own in the audit log. */
  void count(Denial.Kind kind) {
    tally.counter(kind, true).increment();
  }

  String tidy(String text) {
    return Text.printable(mask.applyAnyCase(text), MAX_TEXT);
  }

  synchronized void allowed(Denial.Kind kind, String target, Map<String, String> more) {
    Map<String, String> detail = new HashMap<>(more);
    detail.put("target", tidy(target));
    record(kind, true, detail, ++allowances <= MAX_ENTRIES);
  }

  synchronized void denied(String target, Denied denied) {
    var denial = new Denial(denied.kind(), tidy(target), tidy(denied.reason()));
    record(
        denied.kind(),
        false,
        Map.of("target", denial.target(), "reason", denial.reason()),
        denials.size() < MAX_ENTRIES && denials.add(denial));
  }

  private void record(
      Denial.Kind kind, boolean allowed, Map<String, String> detail, boolean single) {
    tally.counter(kind, allowed).increment();
    Event event = subject.event("gate." + kind.word(), allowed ? "allowed" : "denied", detail);
    if (single || closed) {
      audit.accept(event);
    } else {
      boolean hasRoom = counted.size() < MAX_LISTED || counted.containsKey(event);
      counted.merge(
          hasRoom ? event : subject.event(event.action(), event.outcome(), Map.of()),
          1L,
          Long::sum);
    }
  }

  synchronized Denial.Listing denials() {
    return new Denial.Listing(
        denials.stream().limit(MAX_LISTED).toList(), denials.size() > MAX_LISTED);
  }

  synchronized void close() {
    closed = true;
    counted.forEach(
        (event, count) -> {
          Map<String, String> detail = new HashMap<>(event.detail());
          detail.put("count", count.toString());
          audit.accept(subject.event(event.action(), event.outcome(), detail));
        });
    counted.clear();
  }
}
