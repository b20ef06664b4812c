package dev.portfire.run;

import com.google.common.base.Ticker;
import com.google.common.collect.Sets;
import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.fleet.Duty;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.store.Store;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Tenant;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * Which host has each unfinished run. A run's row names a lease, and only what is done under that
 * lease counts. An async run waits with none, until a host claims it.
 */
public final class Roster implements Duty {
  private static final int RETRIES = 2;

  private static final String NOBODY = "";

  private final Postponements postponements = new Postponements(Ticker.systemTicker());
  private final Queues queues;
  private final Outlook outlook;
  private final Fleet fleet;
  private final Store store;
  private final Ledger ledger;
  private final Audit audit;
  private final int queueSize;

  /** The runs that this process has, with the lease of each. One is here before its row says so. */
  private final Map<String, String> own = new ConcurrentHashMap<>();

  private volatile Consumer<RunResult> onEnded = _ -> {};

  /**
   * @param queueSize how many of one tenant's runs may wait for a host
   */
  public Roster(Fleet fleet, Ledger ledger, Audit audit, int queueSize) {
    this.fleet = fleet;
    this.ledger = ledger;
    this.audit = audit;
    this.queueSize = queueSize;
    store = fleet.store();
    queues = new Queues(store);
    outlook = new Outlook(store);
  }

  /** For a database that a single host has just filled: its queue is now the fleet's. */
  public static void takeOver(Handle transaction) {
    transaction.execute(
        "UPDATE runs SET owner = '', needs = '' WHERE ended_at IS NULL AND is_async AND status ="
            + " 'queued'");
    transaction.execute(
        "INSERT INTO queues SELECT DISTINCT tenant FROM runs WHERE " + Queues.WAITING);
  }

  Fleet fleet() {
    return fleet;
  }

  /** The listener is told of the runs that are ended without having been seen here. */
  void onEnded(Consumer<RunResult> listener) {
    onEnded = listener;
  }

  void accept(
      RunResult.Header run,
      Plan plan,
      RunRequest request,
      Ledger.@Nullable Claim claim,
      Tenant.Quota quota) {
    String lease = fleet.lease();
    own.put(run.id(), lease);
    try {
      ledger.accept(run, plan, request, claim, quota, lease);
    } catch (RuntimeException e) {
      own.remove(run.id());
      throw e;
    }
  }

  String leaseOf(String run) {
    return own.getOrDefault(run, fleet.lease() + " no more");
  }

  /** Its end is written, or will be. */
  void done(String run) {
    own.remove(run);
  }

  /** It goes back to the queue if it may, and is otherwise lost. */
  void disown(String run) {
    own.remove(run);
    fleet.doubt();
  }

  /** This host could not take it up. It turns to the runs behind it, and others may try. */
  void putOff(String run) {
    postponements.add(run);
    disown(run);
  }

  int size() {
    return own.size();
  }

  boolean hasWaiting() {
    return !store.column(Integer.class, "SELECT 1 FROM queues ORDER BY turn LIMIT 1").isEmpty();
  }

  void requirePlace(String tenant) {
    if (store
            .column(
                Integer.class,
                "SELECT count(*) FROM (SELECT 1 FROM runs WHERE tenant = ? AND "
                    + Queues.WAITING
                    + " LIMIT ?) AS few",
                tenant,
                queueSize)
            .getFirst()
        >= queueSize) {
      throw new Refusal(
          ErrorCode.QUEUE_FULL,
          "the queue is full: this tenant has " + queueSize + " async runs waiting for a host");
    }
  }

  /**
   * Puts an accepted run in the queue. That is a second step, because a run whose acceptance was
   * answered with a failure must never start. If this one fails, the run may end as rejected.
   */
  void offer(
      RunResult.Header accepted, Isolation isolation, Admission.Demand demand, boolean retryable) {
    String run = accepted.id();
    try {
      store.write(
          "run " + run,
          transaction -> {
            transaction.execute(
                "UPDATE runs SET owner = '', needs = ?, host_mib = ?, quota_mib = ?, retries = ?"
                    + " WHERE id = ? AND owner = ?",
                isolation.word(),
                demand.load().memoryMib(),
                demand.quotaMib(),
                retryable ? RETRIES : 0,
                run,
                leaseOf(run));
            Queues.enter(transaction, accepted.tenant());
          });
      done(run);
    } catch (Refusal unreachable) {
      disown(run);
    }
  }

  /**
   * The oldest run of the tenant whose turn it is, if this host can take that. Those that it has
   * failed to take up come last.
   *
   * @param mostMib the room that it will have once its other runs are over
   */
  synchronized Optional<RunRow> claim(
      List<String> levels, long roomMib, long mostMib, Collection<String> passedOver) {
    String lease = fleet.lease();
    var room = new Queues.Room(levels, roomMib, mostMib, passedOver);
    Set<String> failed = postponements.all();
    Set<String> notDue = postponements.current();
    Optional<RunRow> claimed = queues.claim(lease, room, Sets.union(own.keySet(), failed));
    if (claimed.isEmpty() && !notDue.containsAll(failed)) {
      claimed = queues.claim(lease, room, Sets.union(own.keySet(), notDue));
    }
    claimed.ifPresent(row -> own.put(row.run().id(), lease));
    return claimed;
  }

  /** Returns when its row says something else, or the time is up. */
  void awaitChange(RunRow row, Duration limit) throws InterruptedException {
    outlook.awaitChange(row, limit);
  }

  /** Refuses for a run that another host has, so that the call goes there. */
  void requireNotElsewhere(RunRow row) {
    if (!row.owner().equals(NOBODY) && !row.owner().equals(fleet.lease())) {
      throw fleet.elsewhere(row.owner(), "the run " + row.run().id());
    }
  }

  /** The host that had a run keeps its output for a while. */
  void preferItsHost(RunRow row) {
    if (row.run().endedAt() == null) {
      requireNotElsewhere(row);
    } else if (!row.owner().equals(fleet.lease())) {
      fleet
          .leases()
          .answering(row.owner())
          .ifPresent(
              place -> {
                throw Refusal.elsewhere(place, "the run " + row.run().id());
              });
    }
  }

  void end(RunRow row, RunResult.Status status, Refusal reason) {
    ledger
        .endIf(new Ledger.Holder(row.owner(), row.run().status().word()), row, status, reason)
        .ifPresent(onEnded);
  }

  private List<RunRow> where(String condition, Object... values) {
    return store.read(database -> RunRow.where(database, condition, values));
  }

  public void cancelWaitingOfKey(String keyId) {
    cancelWaiting("key_id", keyId);
  }

  public void cancelWaitingOfTenant(String tenant) {
    cancelWaiting("tenant", tenant);
  }

  /**
   * Also those that a host has claimed, which may not hear of this in time. Those that have started
   * will not start again.
   */
  private void cancelWaiting(String column, String value) {
    String theirs = "ended_at IS NULL AND is_async AND " + column + " = ?";
    store.change("UPDATE runs SET retries = 0 WHERE retries > 0 AND " + theirs, value);
    for (RunRow row : where("status = 'queued' AND " + theirs, value)) {
      ledger
          .endIf(
              new Ledger.Holder("*", "queued"),
              row,
              RunResult.Status.CANCELLED,
              Run.cancelledEarly())
          .filter(_ -> row.owner().equals(NOBODY)) // or its host, when that hears
          .ifPresent(onEnded);
    }
  }

  void cancel(RunRow row) {
    end(row, RunResult.Status.CANCELLED, Run.cancelledEarly());
  }

  /** For a run that no process has any more. */
  private void settle(RunRow row, String why) {
    if (row.async() && requeue(row)) {
      return;
    }
    if (row.run().status() == RunResult.Status.RUNNING) {
      end(
          row,
          RunResult.Status.LOST,
          new Refusal(ErrorCode.VM_LOST, why + " while the program ran"));
    } else {
      end(
          row,
          RunResult.Status.REJECTED,
          new Refusal(ErrorCode.NOT_STARTED, why + " before the program started"));
    }
  }

  private boolean requeue(RunRow row) {
    RunResult run = row.run();
    int spent = run.status() == RunResult.Status.RUNNING ? 1 : 0;
    var requeued = new AtomicBoolean();
    store.writeAlongside(
        transaction -> {
          requeued.set(
              transaction.execute(
                      "UPDATE runs SET owner = '', status = 'queued', retries = retries - ? WHERE"
                          + " id = ? AND owner = ? AND status = ? AND needs IS NOT NULL AND retries"
                          + " >= ?",
                      spent,
                      run.id(),
                      row.owner(),
                      run.status().word(),
                      spent)
                  > 0);
          if (requeued.get() && spent > 0) {
            audit.append(
                transaction,
                new Event(run.tenant(), run.keyId(), "run.retried", run.id(), "ok", Map.of()));
          }
          if (requeued.get()) {
            Queues.enter(transaction, run.tenant());
          }
        });
    return requeued.get();
  }

  @Override
  public synchronized void reconcile() {
    ledger.saveUnsaved();
    for (RunRow row : where("owner = ? AND ended_at IS NULL", fleet.lease())) {
      if (!own.containsKey(row.run().id()) && !ledger.isUnsaved(row.run().id())) {
        settle(row, "its daemon stopped or lost its VM or the database");
      }
    }
  }

  @Override
  public void bury() {
    where(
            "ended_at IS NULL AND owner > '' AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.id ="
                + " owner)")
        .forEach(row -> settle(row, "its host was lost"));
    queues.dropEmpty();
  }

  @Override
  public void tidy() {
    where(Queues.WAITING + " AND created_at < now_ms() - ?", Scheduler.ASYNC_WAIT.toMillis())
        .forEach(
            row ->
                end(
                    row,
                    RunResult.Status.REJECTED,
                    new Refusal(ErrorCode.QUEUE_TIMEOUT, "no host could take it within a day")));
  }

  /**
   * Records the end of a run of this host's, and returns what its client is told. That is never a
   * result which the record lacks, since the run might yet be reported lost.
   */
  RunResult conclude(RunResult result, long memoryMib, boolean async) {
    String id = result.id();
    if (ledger.end(result, memoryMib, async, new Ledger.Holder(leaseOf(id), "*"))
        || result.error() != null) {
      return result;
    }
    while (!fleet.isFenced()) {
      try {
        ledger.saveUnsaved();
        if (ledger.find(id).filter(row -> row.run().status() == result.status()).isPresent()) {
          return result;
        }
        break;
      } catch (Refusal unreachable) {
        Undo.quietly(() -> Waits.sleep(Duration.ofMillis(200)));
      }
    }
    return lost(result.header());
  }

  RunResult lost(RunResult.Header run) {
    return run.withoutResult(
        RunResult.Status.LOST,
        ledger.now(),
        new RunResult.Failure(
            ErrorCode.VM_LOST, "its host lost the database, and the program may have run"));
  }
}
