package dev.portfire.run;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.Optional;
import java.util.SequencedMap;

/**
 * Runs that had an idempotency key and are over, so that a repeat can get output that is not
 * stored.
 */
final class Recent {
  private static final Duration KEPT = Duration.ofHours(1);
  private static final long MAX_BYTES = 64 << 20;

  private record Entry(Run run, Instant ended, long weight) {}

  private final InstantSource clock;
  private final SequencedMap<String, Entry> entries = new LinkedHashMap<>();
  private long bytes;

  Recent(InstantSource clock) {
    this.clock = clock;
  }

  synchronized void add(Run run, long weight) {
    entries.put(run.id(), new Entry(run, clock.instant(), weight));
    bytes += weight;
    expire();
  }

  synchronized Optional<Run> find(String id) {
    expire();
    return Optional.ofNullable(entries.get(id)).map(Entry::run);
  }

  /** The newest stays whatever its size, since its client may be about to retry. */
  synchronized void expire() {
    Instant horizon = clock.instant().minus(KEPT);
    while (!entries.isEmpty()
        && (entries.firstEntry().getValue().ended().isBefore(horizon)
            || (bytes > MAX_BYTES && entries.size() > 1))) {
      bytes -= entries.pollFirstEntry().getValue().weight();
    }
  }
}
