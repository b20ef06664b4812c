package dev.portfire.gate;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Those who wait for a change in the approvals. */
final class Vigils {
  private static final int MOST_EACH = 100;

  /** Changes that come faster are told together. */
  private static final Duration REST = Duration.ofMillis(250);

  private static final Duration LOOK_AGAIN = Duration.ofSeconds(1);

  /** Without a subject, it is for all tenants. */
  private record Vigil(String owner, @Nullable String subject, Semaphore news) {}

  private final List<Vigil> all = new CopyOnWriteArrayList<>();
  private volatile boolean over;

  /** So that a daemon that stops need not wait for them. */
  void endAll() {
    over = true;
    all.forEach(vigil -> vigil.news().release());
  }

  void wake(String tenant) {
    for (Vigil vigil : all) {
      if (vigil.subject() == null || vigil.subject().equals(tenant)) {
        vigil.news().release();
      }
    }
  }

  /**
   * Tells at once, and after each change, for as long as that works.
   *
   * @param unannounced whether other hosts make changes too
   */
  void keep(
      String owner,
      @Nullable String subject,
      Deadline end,
      CompletableFuture<?> hungUp,
      boolean unannounced,
      BooleanSupplier tell) {
    var vigil = new Vigil(owner, subject, new Semaphore(1));
    enter(vigil);
    var _ = hungUp.thenRun(vigil.news()::release);
    try {
      long longest = unannounced ? LOOK_AGAIN.toNanos() : Long.MAX_VALUE;
      while (vigil.news().tryAcquire(Math.min(longest, end.left().toNanos()), TimeUnit.NANOSECONDS)
          || unannounced) {
        vigil.news().drainPermits();
        if (over || hungUp.isDone() || !tell.getAsBoolean() || end.hasPassed()) {
          return;
        }
        Thread.sleep(REST);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      all.remove(vigil);
    }
  }

  private synchronized void enter(Vigil vigil) {
    if (all.stream().filter(other -> other.owner().equals(vigil.owner())).count() >= MOST_EACH) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED,
          "a tenant may watch its approvals " + MOST_EACH + " times at once");
    }
    all.add(vigil);
  }
}
