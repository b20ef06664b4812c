package dev.portfire.run;

import dev.portfire.model.Word;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Where a run's time went. One thread writes it, and others read it after the run's end. */
public final class Timeline {
  /** In their order. A run that had to change its VM has two of some. */
  public enum Phase implements Word {
    QUEUE,
    LEASE,
    PREPARE,
    EXECUTE,
    COLLECT,
    RECORD
  }

  /** One phase of one run. */
  public record Stretch(Phase phase, Instant began, Duration took) {}

  private final Instant began = Instant.now();
  private final long beganNanos = System.nanoTime();
  private final List<Stretch> stretches = new ArrayList<>();
  private Phase phase = Phase.QUEUE;
  private long elapsedNanos;

  void begin(Phase next) {
    end();
    phase = next;
  }

  void end() {
    long now = System.nanoTime() - beganNanos;
    stretches.add(
        new Stretch(phase, began.plusNanos(elapsedNanos), Duration.ofNanos(now - elapsedNanos)));
    elapsedNanos = now;
  }

  public Instant began() {
    return began;
  }

  public Duration took() {
    return Duration.ofNanos(elapsedNanos);
  }

  public List<Stretch> stretches() {
    return List.copyOf(stretches);
  }
}
