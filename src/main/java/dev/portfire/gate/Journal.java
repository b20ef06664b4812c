package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.math.LongMath;
import dev.portfire.audit.Event;
import dev.portfire.model.Text;
import dev.portfire.watch.Outside;
import java.util.HashMap;
import java.util.HashSet;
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
  private final Set<String> recentTargets = new HashSet<>();
  private long recentDenials;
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
    record(kind, true, detail, ++allowances <= MAX_ENTRIES ? 1 : 0, 1);
  }

  synchronized void denied(String target, Denied denied) {
    var denial = new Denial(denied.kind(), tidy(target), tidy(denied.reason()));
    recentDenials++;
    if (recentTargets.size() < MAX_LISTED && denial.kind().isOfADestination()) {
      recentTargets.add(denial.target());
    }
    blocked(denial, 1);
  }

  synchronized void blocked(Denial denial, long times) {
    record(
        denial.kind(),
        false,
        Map.of("target", denial.target(), "reason", denial.reason()),
        denials.size() < MAX_ENTRIES && denials.add(denial) ? 1 : 0,
        times);
  }

  /** Since the last call. */
  synchronized Outside.Traffic takeTraffic(long sentBytes) {
    var traffic = new Outside.Traffic(recentDenials, Set.copyOf(recentTargets), sentBytes);
    recentDenials = 0;
    recentTargets.clear();
    return traffic;
  }

  /** Of so many times, one or none has an entry of its own. */
  private void record(
      Denial.Kind kind, boolean allowed, Map<String, String> detail, int single, long times) {
    tally.counter(kind, allowed).add(times);
    Event event = subject.event("gate." + kind.word(), allowed ? "allowed" : "denied", detail);
    if (single > 0 || closed) {
      audit.accept(event);
    }
    if (times > single && !closed) {
      boolean hasRoom = counted.size() < MAX_LISTED || counted.containsKey(event);
      counted.merge(
          hasRoom ? event : subject.event(event.action(), event.outcome(), Map.of()),
          times - single,
          LongMath::saturatedAdd);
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
