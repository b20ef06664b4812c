package dev.portfire.run;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ticker;
import com.google.common.cache.CacheBuilder;
import java.time.Duration;
import java.util.Map;
import java.util.Set;

/**
 * The waiting runs that this host could not take up. Each failure doubles the time to its next try.
 */
final class Postponements {
  private static final Duration FIRST = Duration.ofSeconds(5);
  private static final Duration LONGEST = Duration.ofMinutes(2);
  private static final int MOST = 4096;

  private record Pause(long began, long nanos) {}

  private final Ticker ticker;
  private final Map<String, Pause> pauses;

  Postponements(Ticker ticker) {
    this.ticker = ticker;
    pauses =
        CacheBuilder.newBuilder()
            .ticker(ticker)
            .expireAfterWrite(LONGEST.multipliedBy(5))
            .maximumSize(MOST)
            .<String, Pause>build()
            .asMap();
  }

  void add(String run) {
    pauses.merge(
        run,
        new Pause(ticker.read(), FIRST.toNanos()),
        (last, next) -> new Pause(next.began(), Math.min(2 * last.nanos(), LONGEST.toNanos())));
  }

  /** Each is remembered for ten minutes after its last failure. */
  Set<String> all() {
    return Set.copyOf(pauses.keySet());
  }

  Set<String> current() {
    return pauses.entrySet().stream()
        .filter(each -> ticker.read() - each.getValue().began() < each.getValue().nanos())
        .map(Map.Entry::getKey)
        .collect(toSet());
  }
}
