package dev.portfire.run;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Remembers runs by their idempotency keys, in memory, so that a repeated request runs nothing. */
final class Replays {
  private static final Duration KEPT = Duration.ofHours(1);
  private static final int MAX_KEYS = 100_000;
  private static final long MAX_RESULT_BYTES = 64 << 20;
  private static final Pattern FORM = Pattern.compile("[ -~]{1,255}");

  private record Key(Caller caller, String text) {}

  private static final class Entry {
    final String digest;
    @Nullable Run run;
    Instant ended = Instant.MAX;
    long weight;

    Entry(String digest, Run run) {
      this.digest = digest;
      this.run = run;
    }
  }

  private final InstantSource clock;
  private final Map<Key, Entry> entries = new HashMap<>();

  /** Both are in the order in which the runs ended. */
  private final Deque<Key> ended = new ArrayDeque<>();

  private final Deque<Entry> withResults = new ArrayDeque<>();
  private long resultBytes;

  Replays(InstantSource clock) {
    this.clock = clock;
  }

  synchronized Run findOrStart(Caller caller, String text, String digest, Supplier<Run> start) {
    if (!FORM.matcher(text).matches()) {
      throw Refusal.invalid("Idempotency-Key", "must be 1 to 255 printable ASCII characters");
    }
    expire();
    var key = new Key(caller, text);
    Entry known = entries.get(key);
    if (known != null) {
      return replay(known, digest);
    }
    if (entries.size() == MAX_KEYS) {
      throw new Refusal(
          ErrorCode.QUEUE_FULL,
          "over " + MAX_KEYS + " idempotency keys were used in the last hour");
    }
    Run run = start.get();
    var entry = new Entry(digest, run);
    entries.put(key, entry);
    run.whenDone((result, failure) -> settle(key, entry, result, failure, run));
    return run;
  }

  private static Run replay(Entry known, String digest) {
    if (!known.digest.equals(digest)) {
      throw Refusal.of(
          ErrorCode.IDEMPOTENCY_MISMATCH, "Idempotency-Key", "was used for a different request");
    }
    if (known.run == null) {
      throw Refusal.of(
          ErrorCode.RESULT_EXPIRED,
          "Idempotency-Key",
          "its run is over, and the result is no longer kept");
    }
    return known.run;
  }

  private synchronized void settle(
      Key key, Entry entry, @Nullable RunResult result, @Nullable Throwable failure, Run run) {
    if (failure instanceof Refusal refusal && refusal.code().isRetryable()) {
      entries.remove(key);
      return;
    }
    entry.ended = clock.instant();
    entry.weight = result == null ? 1024 + run.outputBytes() : result.weight();
    resultBytes += entry.weight;
    ended.add(key);
    withResults.add(entry);
    expire();
  }

  /** The newest result stays whatever its size, since its client may be about to retry. */
  private void expire() {
    Instant horizon = clock.instant().minus(KEPT);
    while (!withResults.isEmpty()
        && (withResults.element().ended.isBefore(horizon)
            || (resultBytes > MAX_RESULT_BYTES && withResults.size() > 1))) {
      Entry oldest = withResults.remove();
      resultBytes -= oldest.weight;
      oldest.run = null;
    }
    while (!ended.isEmpty()
        && requireNonNull(entries.get(ended.element())).ended.isBefore(horizon)) {
      entries.remove(ended.remove());
    }
  }
}
