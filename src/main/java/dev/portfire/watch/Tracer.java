package dev.portfire.watch;

import com.google.common.collect.EnumMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Multiset;
import com.google.common.math.LongMath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/** Gathers one task's trace, within its bounds, and writes it to the audit log. */
final class Tracer {
  private static final int LINES_PER_ENTRY = 50;

  private final Outside outside;
  private final Map<Deed, Long> counts = new LinkedHashMap<>();
  private final Multiset<Deed.Kind> taken = EnumMultiset.create(Deed.Kind.class);
  private final List<Deed> news = new ArrayList<>();
  private final Map<Deed, Long> logged = new HashMap<>();
  private long dropped;

  Tracer(Outside outside) {
    this.outside = outside;
  }

  void add(Deed deed, long count) {
    if (!counts.containsKey(deed)) {
      if (taken.count(deed.kind()) == deed.kind().most) {
        drop(count);
        return;
      }
      taken.add(deed.kind());
      news.add(deed);
    }
    counts.merge(deed, count, LongMath::saturatedAdd);
  }

  void drop(long count) {
    dropped = LongMath.saturatedAdd(dropped, count);
  }

  boolean hasNews() {
    return !news.isEmpty();
  }

  /** What has happened for the first time since the last call. It goes to the log too. */
  Trace takeNews() {
    Trace piece = traceOf(news);
    log(news);
    news.clear();
    return piece;
  }

  Trace whole() {
    return traceOf(List.copyOf(counts.keySet()));
  }

  /** Logs the counts that have grown. */
  void close() {
    log(counts.keySet().stream().filter(deed -> !countOf(deed).equals(logged.get(deed))).toList());
    outside.note("trace.ended", "ok", Map.of("dropped", Long.toString(dropped)));
  }

  private Long countOf(Deed deed) {
    return counts.getOrDefault(deed, 0L);
  }

  /** Arguments may be code, which the log never holds. */
  private void log(List<Deed> deeds) {
    for (Deed.Kind kind : Deed.Kind.values()) {
      for (List<Deed> part :
          Iterables.partition(
              Iterables.filter(deeds, deed -> deed.kind() == kind), LINES_PER_ENTRY)) {
        Map<String, Long> more = new HashMap<>();
        for (Deed deed : part) {
          more.merge(
              (deed.manner() + " " + deed.target()).strip(),
              countOf(deed) - logged.getOrDefault(deed, 0L),
              Long::sum);
          logged.put(deed, countOf(deed));
        }
        outside.note(
            "trace." + kind.word(),
            "ok",
            more.entrySet().stream()
                .collect(Collectors.toMap(Map.Entry::getKey, line -> line.getValue().toString())));
      }
    }
  }

  private Trace traceOf(List<Deed> deeds) {
    return new Trace(
        pick(
            deeds,
            Deed.Kind.PROGRAMS,
            (deed, count) -> new Trace.TracedProgram(deed.target(), deed.arguments(), count)),
        pick(
            deeds,
            Deed.Kind.FILES,
            (deed, count) -> new Trace.TracedFile(deed.target(), deed.manner(), count)),
        pick(
            deeds,
            Deed.Kind.CONNECTIONS,
            (deed, count) -> new Trace.TracedConnection(deed.target(), deed.manner(), count)),
        pick(
            deeds,
            Deed.Kind.FAILURES,
            (deed, count) -> new Trace.TracedFailure(deed.target(), deed.manner(), count)),
        dropped);
  }

  private <T> List<T> pick(List<Deed> deeds, Deed.Kind kind, BiFunction<Deed, Long, T> line) {
    return deeds.stream()
        .filter(deed -> deed.kind() == kind)
        .map(deed -> line.apply(deed, countOf(deed)))
        .toList();
  }
}
