package dev.portfire.model;

import java.io.Closeable;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs an action unless it is closed in time. It is how blocking I/O gets a deadline. */
public final class Watchdog implements AutoCloseable {
  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Thread.ofPlatform().name("watchdog").daemon().factory());

  static {
    TIMER.setRemoveOnCancelPolicy(true);
  }

  private final Runnable action;
  private Future<?> alarm;
  private Deadline due;
  private @Nullable Duration left;

  public Watchdog(Duration limit, Runnable action) {
    this.action = action;
    due = Deadline.in(limit);
    alarm = schedule(action, limit);
  }

  private static Future<?> schedule(Runnable action, Duration limit) {
    return TIMER.schedule(
        () -> Thread.startVirtualThread(action), limit.toNanos(), TimeUnit.NANOSECONDS);
  }

  /** Stops its clock, unless it has run out or is closed. */
  public synchronized void suspend() {
    if (alarm.cancel(false)) {
      left = due.left();
    }
  }

  public synchronized void resume() {
    if (left != null) {
      due = Deadline.in(left);
      alarm = schedule(action, left);
      left = null;
    }
  }

  /** Closing a channel wakes whoever is blocked on it. */
  public static Watchdog closing(Closeable resource, Duration limit) {
    return new Watchdog(limit, () -> Undo.quietly(resource));
  }

  @Override
  public synchronized void close() {
    left = null;
    alarm.cancel(false);
  }
}
