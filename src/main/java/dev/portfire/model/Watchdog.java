package dev.portfire.model;

import java.io.Closeable;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs an action unless it is closed in time. It is how blocking I/O gets a deadline. */
public final class Watchdog implements AutoCloseable {
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Thread.ofPlatform().name("watchdog").daemon().factory());

  static {
    TIMER.setRemoveOnCancelPolicy(true);
  }

  private final Future<?> alarm;

  public Watchdog(Duration limit, Runnable action) {
    alarm =
        TIMER.schedule(
            () -> Thread.startVirtualThread(action), limit.toNanos(), TimeUnit.NANOSECONDS);
  }

  /** Closing a channel wakes whoever is blocked on it. */
  public static Watchdog closing(Closeable resource, Duration limit) {
    return new Watchdog(limit, () -> Undo.quietly(resource));
  }

  @Override
  public void close() {
    alarm.cancel(false);
  }
}
