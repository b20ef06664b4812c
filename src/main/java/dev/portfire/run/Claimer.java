package dev.portfire.run;

import com.google.common.collect.Sets;
import dev.portfire.fleet.Duty;
import dev.portfire.model.Chore;
import dev.portfire.model.Levels;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Load;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.logging.Logger;

/**
 * Takes async runs from the fleet's queue while this host has room, and stops its runs when it
 * must.
 */
public final class Claimer implements Duty, Closeable {
  /** For runs that other hosts put in the queue. */
  private static final Duration LOOK_AGAIN = Duration.ofSeconds(1);

  /** A run whose image must be fetched is left to itself after so long. */
  private static final Duration FOR_A_START = Duration.ofMillis(500);

  private static final Logger LOG = Logger.getLogger(Claimer.class.getName());

  /** The tenants that have a run which is being taken up. */
  private final Set<String> arriving = ConcurrentHashMap.newKeySet();

  private final Roster roster;
  private final Runs runs;
  private final Scheduler scheduler;
  private final Admission admission;
  private final ByteBudget budget;
  private final List<String> levels;
  private final Semaphore news = new Semaphore(0);
  private final Undo chores = new Undo();

  /** While the queue is known to be empty, the end of a run is no reason to look. */
  private volatile boolean mayBeMore;

  public Claimer(
      Roster roster,
      Runs runs,
      Scheduler scheduler,
      Admission admission,
      ByteBudget budget,
      Levels levels) {
    this.roster = roster;
    this.runs = runs;
    this.scheduler = scheduler;
    this.admission = admission;
    this.budget = budget;
    this.levels = levels.offered().stream().map(level -> level.isolation().word()).toList();
    runs.share(roster, news::release);
    scheduler.share(roster, () -> news.release(mayBeMore ? 1 : 0));
  }

  public void begin(BooleanSupplier isReady) {
    chores.own(Chore.every(Duration.ofMillis(1), "claiming runs", () -> round(isReady)));
    chores.own(news::release);
  }

  private void round(BooleanSupplier isReady) throws IOException {
    try {
      var _ = news.tryAcquire(LOOK_AGAIN.toNanos(), TimeUnit.NANOSECONDS);
      news.drainPermits();
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
    if (roster.fleet().isDraining()) {
      scheduler.recallWaiting();
      return;
    }
    Load room = admission.room();
    if (isReady.getAsBoolean() && room.runs() > 0 && room.cpuPercent() > 0) {
      Optional<RunRow> claimed =
          roster.claim(
              levels,
              room.memoryMib(),
              admission.mostMib(),
              Sets.union(arriving, admission.crowdingTenants()));
      mayBeMore = claimed.isPresent() || roster.hasWaiting();
      if (claimed.isPresent()) {
        arriving.add(claimed.get().run().tenant());
        try {
          var _ = Thread.startVirtualThread(() -> takeUp(claimed.get())).join(FOR_A_START);
        } catch (InterruptedException e) {
          throw Waits.interrupted();
        }
        news.release();
      }
    }
  }

  private void takeUp(RunRow row) {
    try {
      runs.takeUp(row, budget);
    } catch (RuntimeException e) {
      Refusal refusal = Refusal.from(e);
      if (refusal.code().isRetryable()) {
        LOG.warning(
            "the async run " + row.run().id() + " goes back to the queue: " + refusal.getMessage());
        roster.putOff(row.run().id());
      } else {
        Undo.quietly(() -> roster.end(row, RunResult.Status.REJECTED, refusal));
        roster.disown(row.run().id());
      }
    } finally {
      arriving.remove(row.run().tenant());
    }
  }

  /** How many runs this host has. */
  public int size() {
    return roster.size();
  }

  @Override
  public void fence() {
    scheduler.recallAll();
  }

  @Override
  public void evict() {
    fence();
  }

  @Override
  public void close() {
    chores.close();
  }
}
