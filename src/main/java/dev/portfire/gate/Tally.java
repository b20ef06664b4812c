package dev.portfire.gate;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What the gate has done since the start, for metrics. */
public final class Tally {
  private final Map<Denial.Kind, LongAdder> allowed = new ConcurrentHashMap<>();
  private final Map<Denial.Kind, LongAdder> denied = new ConcurrentHashMap<>();
  final LongAdder sent = new LongAdder();
  final LongAdder received = new LongAdder();

  LongAdder counter(Denial.Kind kind, boolean wasAllowed) {
    return (wasAllowed ? allowed : denied).computeIfAbsent(kind, _ -> new LongAdder());
  }

  public long decisions(Denial.Kind kind, boolean wasAllowed) {
    return counter(kind, wasAllowed).sum();
  }

  public long sentBytes() {
    return sent.sum();
  }

  public long receivedBytes() {
    return received.sum();
  }
}
