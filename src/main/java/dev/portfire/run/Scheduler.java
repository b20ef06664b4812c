package dev.portfire.run;

import dev.portfire.gate.Passage;
import dev.portfire.gate.Subject;
import dev.portfire.model.Backoff;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Tenant;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Sees each accepted run from the queue to its record, on a thread of its own. */
public final class Scheduler implements Closeable {
  /** Nobody holds a connection for an async run, so it can wait far longer. */
  static final Duration ASYNC_WAIT = Duration.ofDays(1);

  /** How long an async run keeps its slot, and tries again, while the host fails to start it. */
  private static final Duration ASYNC_RETRIES = Duration.ofHours(1);

  private static final Set<ErrorCode> OUTAGES =
      Set.of(ErrorCode.VM_UNAVAILABLE, ErrorCode.STORAGE_UNAVAILABLE);

  /**
   * An accepted run, and what it holds.
   *
   * @param inQueue closed when it leaves the queue
   * @param image closed when it is over
   * @param keyed whether it has an idempotency key
   */
  record Job(
      Run run,
      Plan plan,
      Tenant.Quota quota,
      Admission.Ticket ticket,
      Undo inQueue,
      Undo image,
      boolean keyed,
      boolean retryable,
      @Nullable String traceparent) {}

  private final Admission admission;
  private final Runner runner;
  private final Ledger ledger;
  private final Duration queueWait;
  private final Patience patience;
  private final Recent recent;
  private final Map<String, Job> live = new ConcurrentHashMap<>();
  private final List<Consumer<Report>> observers = new CopyOnWriteArrayList<>();
  private volatile boolean draining;
  private volatile @Nullable Roster roster;
  private volatile Runnable onRoom = () -> {};

  /** The runs that were stopped for the fleet's sake, and not their clients'. */
  private final Set<String> recalled = ConcurrentHashMap.newKeySet();

  public Scheduler(
      Admission admission, Runner runner, Ledger ledger, Duration queueWait, Patience patience) {
    this.admission = admission;
    this.runner = runner;
    this.ledger = ledger;
    this.queueWait = queueWait;
    this.patience = patience;
    this.recent = new Recent(ledger::now);
  }

  /** The observer is called off the request's path. */
  public void observe(Consumer<Report> observer) {
    observers.add(observer);
  }

  /** Makes it a fleet's. The listener is told whenever a run has left the host. */
  void share(Roster shared, Runnable listener) {
    roster = shared;
    onRoom = listener;
    shared.onEnded(this::report);
  }

  /** Stops them all, for a host that is fenced. */
  void recallAll() {
    live.values().stream()
        .filter(job -> !job.run().isCancelled())
        .forEach(
            job -> {
              recalled.add(job.run().id());
              job.run().cancel();
            });
  }

  /** Gives the fleet back the async runs that still wait here. */
  void recallWaiting() {
    live.values().stream()
        .filter(job -> job.plan().async() && !job.plan().permit().needsApproval())
        .forEach(job -> job.ticket().withdraw());
  }

  void start(Job job) {
    job.run().proceed(job.ticket()::withdraw);
    live.put(job.run().id(), job);
    if (draining) {
      job.ticket().close();
    }
    Thread.ofVirtual().name("run").start(() -> see(job));
  }

  /**
   * The ticket is held until the VM is gone, so that capacity counts what the host really holds.
   */
  private void see(Job job) {
    var timeline = new Timeline();
    Run run = job.run();
    RunResult result;
    try (var _ = job.ticket();
        var _ = job.image();
        var afterwards = new Undo()) {
      result = attempt(job, timeline, afterwards);
      timeline.begin(Timeline.Phase.RECORD);
      try {
        Roster shared = roster;
        if (shared != null) {
          result = conclude(job, result, shared);
        } else if (result.endedAt() != null) {
          ledger.end(result, job.plan().limits().memoryMib(), job.plan().async());
        }
        if (job.keyed() && !result.stored()) {
          recent.add(run, result.weight() + run.outputBytes());
        }
      } finally {
        timeline.end();
        run.finish(result, timeline);
      }
    } finally {
      live.remove(run.id(), job);
      recalled.remove(run.id());
      Optional.ofNullable(roster).ifPresent(shared -> shared.done(run.id()));
      onRoom.run();
    }
    if (roster != null && result.endedAt() == null) {
      roster.fleet().doubt();
    }
    if (result.endedAt() != null) {
      report(new Report(result.summary(), timeline, job.traceparent()));
    }
  }

  /** One that has no end goes back to the fleet, once its VM is gone. */
  private RunResult conclude(Job job, RunResult result, Roster shared) {
    boolean async = job.plan().async();
    boolean wasRecalled =
        recalled.contains(result.id()) && result.status() == RunResult.Status.CANCELLED;
    boolean wasWithdrawn =
        result.error() != null
            && result.error().code() == ErrorCode.NOT_STARTED
            && !job.run().isCancelled();
    if (async
        && (wasRecalled
            || wasWithdrawn
            || result.endedAt() == null
            || (job.retryable()
                && result.status() == RunResult.Status.LOST
                && !job.run().isCancelled()))) {
      return job.run().header().withoutResult(RunResult.Status.QUEUED, null, null);
    }
    return shared.conclude(
        !wasRecalled
            ? result
            : result.error() == null
                ? shared.lost(result.header())
                : result
                    .header()
                    .withoutResult(
                        RunResult.Status.REJECTED,
                        ledger.now(),
                        new RunResult.Failure(ErrorCode.NOT_STARTED, "its host lost the database")),
        job.plan().limits().memoryMib(),
        async);
  }

  /** For a run that a dead daemon left, and that was ended without being seen here. */
  void report(RunResult ended) {
    report(new Report(ended, new Timeline(), null));
  }

  private void report(Report report) {
    observers.forEach(observer -> observer.accept(report));
  }

  private RunResult attempt(Job job, Timeline timeline, Undo afterwards) {
    Run run = job.run();
    Plan plan = job.plan();
    boolean admitted = false;
    try (Passage passage =
        plan.permit().open(new Subject(run.header().tenant(), run.header().keyId(), run.id()))) {
      try (var _ = job.inQueue()) {
        passage.approveRun(job.ticket()::isClosed);
        job.ticket().release();
        admitted = job.ticket().awaitTurn(plan.async() ? ASYNC_WAIT : queueWait, run::isCancelled);
      }
      run.proceed(() -> {});
      onRoom.run();
      if (admitted) {
        return carryOut(job, passage, timeline, afterwards);
      }
      throw stopping();
    } catch (InterruptedException | RuntimeException | Error e) {
      Refusal refusal = Refusal.from(e);
      if (plan.async()
          && (draining
              ? refusal.code().isRetryable()
              : roster != null && !admitted && refusal.code() == ErrorCode.STORAGE_UNAVAILABLE)) {
        return run.standing(); // none of it ran, so it stays queued for the next start
      }
      RunResult.Status status =
          !refusal.code().isRetryable() && refusal.code() != ErrorCode.APPROVAL_DENIED
              ? RunResult.Status.LOST
              : run.isCancelled() ? RunResult.Status.CANCELLED : RunResult.Status.REJECTED;
      return run.header().withoutResult(status, ledger.now(), RunResult.Failure.of(refusal));
    }
  }

  /** None of the program has run when an outage refuses it, so trying again is safe. */
  private RunResult carryOut(Job job, Passage passage, Timeline timeline, Undo afterwards)
      throws InterruptedException {
    Run run = job.run();
    boolean async = job.plan().async();
    var backoff = new Backoff();
    var giveUp = Deadline.in(async ? ASYNC_RETRIES : Duration.ZERO);
    do {
      try {
        return runner.carryOut(
            run, job.plan(), passage, timeline, () -> markStarted(job), afterwards);
      } catch (Refusal refusal) {
        if (giveUp.hasPassed() || !OUTAGES.contains(refusal.code())) {
          throw refusal;
        }
        afterwards.close();
      }
      timeline.begin(Timeline.Phase.QUEUE);
      for (var pause = Deadline.in(backoff.failed());
          !pause.hasPassed() && !draining && !run.isCancelled(); ) {
        Thread.sleep(Duration.ofMillis(100));
      }
    } while (!draining);
    throw stopping();
  }

  private void markStarted(Job job) {
    Roster shared = roster;
    if (shared != null) {
      shared.fleet().requireFresh();
    }
    ledger.start(
        job.run().header(),
        job.plan().async(),
        job.quota(),
        shared == null ? Ledger.Holder.ANY.owner() : shared.leaseOf(job.run().id()));
  }

  static Refusal stopping() {
    return new Refusal(ErrorCode.NOT_STARTED, "the daemon is stopping");
  }

  Optional<Roster> roster() {
    return Optional.ofNullable(roster);
  }

  Optional<Run> find(String id) {
    return Optional.ofNullable(live.get(id)).map(Job::run);
  }

  Optional<Run> findRecent(String id) {
    return find(id).or(() -> recent.find(id));
  }

  /** Output that was not to be stored must not linger in memory either. */
  public void forgetOldOutput() {
    recent.expire();
  }

  public void cancelRunsOfKey(String keyId) {
    cancel(header -> header.keyId().equals(keyId));
  }

  public void cancelRunsOfTenant(String tenant) {
    cancel(header -> header.tenant().equals(tenant));
  }

  private void cancel(Predicate<RunResult.Header> doomed) {
    List<Job> jobs = live.values().stream().filter(job -> doomed.test(job.run().header())).toList();
    // Those that wait go first, or the room that the others leave would start them.
    jobs.stream()
        .filter(job -> job.run().standing().status() == RunResult.Status.QUEUED)
        .forEach(job -> job.run().cancel());
    jobs.forEach(job -> job.run().cancel());
  }

  public boolean isDraining() {
    return draining;
  }

  /** Starts no more runs, and gives those that are under way so long to end. */
  public void drain(Duration limit) throws IOException {
    draining = true;
    admission.stop();
    live.values().forEach(job -> job.ticket().withdraw());
    for (var deadline = Deadline.in(limit); !live.isEmpty() && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(2));
    }
  }

  /** Cancels every run that is under way, and gives them a moment to say so. */
  @Override
  public void close() throws IOException {
    drain(Duration.ZERO);
    live.values().stream()
        .filter(job -> job.ticket().isAdmitted())
        .forEach(job -> job.run().cancel());
    drain(patience.grace().multipliedBy(2));
  }
}
