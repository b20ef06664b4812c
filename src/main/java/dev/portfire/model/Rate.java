package dev.portfire.model;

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

  public synchronized boolean allows(long perSecond) {
    long now = nanos.getAsLong();
    tokens =
        Math.min((double) BURST_SECONDS * perSecond, tokens + (now - filledAt) / 1e9 * perSecond);
    filledAt = now;
    if (tokens < 1) {
      return false;
    }
    tokens--;
    return true;
  }
}
