package dev.portfire.run;

import dev.portfire.model.Word;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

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

  /** Where a run's time went, in microseconds, up to its result. */
  public record Phases(
      long queueUs, long leaseUs, long prepareUs, long executeUs, long collectUs) {}

  private final Instant began = Instant.now();
  private final long beganNanos = System.nanoTime();
  private final List<Stretch> stretches = new ArrayList<>();
  private Phase phase = Phase.QUEUE;
  private long elapsedNanos;
  private Duration inGuest = Duration.ZERO;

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

  Phases soFar() {
    return new Phases(
        micros(Phase.QUEUE),
        micros(Phase.LEASE),
        micros(Phase.PREPARE),
        micros(Phase.EXECUTE),
        micros(Phase.COLLECT));
  }

  private long micros(Phase wanted) {
    long nanos = wanted == phase ? System.nanoTime() - beganNanos - elapsedNanos : 0;
    for (Stretch stretch : stretches) {
      nanos += stretch.phase() == wanted ? stretch.took().toNanos() : 0;
    }
    return nanos / 1000;
  }

  void waitedForGuest(Duration time) {
    inGuest = time;
  }

  /** As the value of a Server-Timing header. The guest's time is a part of {@code execute}. */
  String serverTiming(Duration total) {
    Map<Phase, Duration> sums = new EnumMap<>(Phase.class);
    stretches.forEach(stretch -> sums.merge(stretch.phase(), stretch.took(), Duration::plus));
    var text = new StringBuilder();
    sums.forEach((each, took) -> text.append(metric(each.word(), took)).append(", "));
    return text + metric("guest", inGuest) + ", " + metric("total", total);
  }

  private static String metric(String name, Duration took) {
    return name + ";dur=" + BigDecimal.valueOf(took.toNanos() / 1000, 3);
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
