package dev.portfire.model;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** When to try again after failures: soon at first, then ever more seldom. */
public final class Backoff {
  private static final Duration FIRST = Duration.ofMillis(250);
  private static final Duration LONGEST = Duration.ofSeconds(30);

  private Duration next = FIRST;

  public synchronized Duration failed() {
    Duration wait = next;
    next = Collections.min(List.of(next.multipliedBy(2), LONGEST));
    return wait;
  }

  public synchronized void succeeded() {
    next = FIRST;
  }
}
