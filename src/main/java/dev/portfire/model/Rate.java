package dev.portfire.model;

import java.time.Duration;
import java.util.function.LongSupplier;

/** A token bucket that holds two seconds' worth. */
public final class Rate {
  private static final int BURST_SECONDS = 2;

  private final LongSupplier nanos;
  private double tokens = Double.MAX_VALUE;
  private long filledAt;

  public Rate(LongSupplier nanos) {
    this.nanos = nanos;
    this.filledAt = nanos.getAsLong();
  }

  public boolean allows(long perSecond) {
    return allows(BURST_SECONDS * perSecond, Duration.ofSeconds(BURST_SECONDS));
  }

  /** With a bucket that holds one period's worth. */
  public synchronized boolean allows(long count, Duration period) {
    refill(count, period);
    if (tokens < 1) {
      return false;
    }
    tokens--;
    return true;
  }

  /**
   * It holds no more than is left of a bucket that others draw on too, which may be less than none.
   */
  public synchronized void lowerTo(long perSecond, double secondsSpent) {
    refill(BURST_SECONDS * perSecond, Duration.ofSeconds(BURST_SECONDS));
    tokens = Math.min(tokens, (BURST_SECONDS - secondsSpent) * perSecond);
  }

  private void refill(long count, Duration period) {
    long now = nanos.getAsLong();
    tokens =
        Math.min((double) count, tokens + (double) (now - filledAt) / period.toNanos() * count);
    filledAt = now;
  }
}
