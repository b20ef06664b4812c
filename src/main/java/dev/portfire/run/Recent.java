package dev.portfire.run;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/**
 * Runs that had an idempotency key and are over, so that a repeat can get output that is not
 * stored.
 */
final class Recent {
  private static final Duration KEPT = Duration.ofHours(1);
  private static final long MAX_BYTES = 64 << 20;

  private record Entry(Run run, Instant ended, long weight) {
    String tenant() {
      return run.header().tenant();
    }
  }

  private final InstantSource clock;
  private final SequencedMap<String, Entry> entries = new LinkedHashMap<>();
  private final Map<String, Long> held = new HashMap<>();
  private long bytes;

  Recent(InstantSource clock) {
    this.clock = clock;
  }

  /**
   * Room is taken from the tenant that holds the most. The newest stays whatever its size, since
   * its client may be about to retry.
   */
  synchronized void add(Run run, long weight) {
    expire();
    while (bytes > MAX_BYTES) {
      String largest = Collections.max(held.entrySet(), Map.Entry.comparingByValue()).getKey();
      remove(
          entries.values().stream()
              .filter(entry -> entry.tenant().equals(largest))
              .findFirst()
              .orElseThrow());
    }
    var entry = new Entry(run, clock.instant(), weight);
    entries.put(run.id(), entry);
    count(entry, 1);
  }

  private void remove(Entry entry) {
    entries.remove(entry.run().id());
    count(entry, -1);
  }

  private void count(Entry entry, int times) {
    bytes += times * entry.weight();
    held.merge(entry.tenant(), times * entry.weight(), Long::sum);
  }

  synchronized Optional<Run> find(String id) {
    expire();
    return Optional.ofNullable(entries.get(id)).map(Entry::run);
  }

  synchronized void expire() {
    Instant horizon = clock.instant().minus(KEPT);
    while (!entries.isEmpty() && entries.firstEntry().getValue().ended().isBefore(horizon)) {
      remove(entries.firstEntry().getValue());
    }
  }
}
