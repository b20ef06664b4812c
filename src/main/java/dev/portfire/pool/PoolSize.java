package dev.portfire.pool;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * How many warm VMs are wanted. Each run that finds none adds one, and each quiet minute takes one
 * away. So it settles at the number of runs that arrive while one VM is being made.
 */
public final class PoolSize {
  private static final long QUIET_NANOS = Duration.ofMinutes(1).toNanos();

  private final int least;
  private final int most;
  private final LongSupplier nanos;
  private int size;
  private long changedAt;

  public PoolSize(int least, int most, LongSupplier nanos) {
    this.least = least;
    this.most = most;
    this.nanos = nanos;
    size = least;
  }

  static PoolSize fixed(int size) {
    return new PoolSize(size, size, System::nanoTime);
  }

  int most() {
    return most;
  }

  synchronized void missed() {
    size = Math.min(most, get() + 1);
    changedAt = nanos.getAsLong();
  }

  synchronized int get() {
    return (int) Math.max(least, size - Math.max(0, nanos.getAsLong() - changedAt) / QUIET_NANOS);
  }
}
