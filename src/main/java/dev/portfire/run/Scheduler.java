package dev.portfire.run;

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
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Sees each accepted run from the queue to its record, on a thread of its own. */
public final class Scheduler implements Closeable {
  /** Nobody holds a connection for an async run, so it can wait far longer. */
  private static final Duration ASYNC_WAIT = Duration.ofDays(1);

  /**
   * An accepted run, and what it holds.
   *
   * @param inQueue closed when it leaves the queue
   * @param keyed whether it has an idempotency key
   */
  record Job(
      Run run,
      Plan plan,
      Tenant.Quota quota,
      Admission.Ticket ticket,
      Undo inQueue,
      boolean keyed,
      @Nullable String traceparent) {}

  private final Runner runner;
  private final Ledger ledger;
  private final Duration queueWait;
  private final Patience patience;
  private final Recent recent;
  private final Map<String, Job> live = new ConcurrentHashMap<>();
  private final List<Consumer<Report>> observers = new CopyOnWriteArrayList<>();
  private volatile boolean draining;

  public Scheduler(Runner runner, Ledger ledger, Duration queueWait, Patience patience) {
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
        var afterwards = new Undo()) {
      result = attempt(job, timeline, afterwards);
      timeline.begin(Timeline.Phase.RECORD);
      try {
        if (result.endedAt() != null) {
          ledger.end(result, job.plan().limits().memoryMib(), job.plan().async());
        }
        if (job.keyed() && !result.stored()) {
          recent.add(run, result.weight() + run.outputBytes());
        }
      } finally {
        run.finish(result);
      }
      timeline.end();
    } finally {
      live.remove(run.id());
    }
    if (result.endedAt() != null) {
      var report = new Report(result.summary(), timeline, job.traceparent());
      observers.forEach(observer -> observer.accept(report));
    }
  }

  private RunResult attempt(Job job, Timeline timeline, Undo afterwards) {
    Run run = job.run();
    Plan plan = job.plan();
    try {
      boolean admitted;
      try (var _ = job.inQueue()) {
        admitted = job.ticket().awaitTurn(plan.async() ? ASYNC_WAIT : queueWait);
      }
      run.proceed(() -> {});
      if (admitted) {
        return runner.carryOut(
            run,
            plan,
            timeline,
            () -> ledger.start(run.header(), plan.async(), job.quota()),
            afterwards);
      }
      if (plan.async()) { // it stays queued in the ledger, for the next start
        return run.standing();
      }
      throw stopping();
    } catch (InterruptedException | RuntimeException | Error e) {
      Refusal refusal = Refusal.from(e);
      RunResult.Status status =
          !refusal.code().isRetryable()
              ? RunResult.Status.LOST
              : run.isCancelled() ? RunResult.Status.CANCELLED : RunResult.Status.REJECTED;
      return run.header().withoutResult(status, ledger.now(), RunResult.Failure.of(refusal));
    }
  }

  static Refusal stopping() {
    return new Refusal(ErrorCode.NOT_STARTED, "the daemon is stopping");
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
    live.values().forEach(job -> job.ticket().withdraw());
    for (var deadline = Deadline.in(limit); !live.isEmpty() && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(2));
    }
  }

  /** Cancels every run that is under way, and gives them a moment to say so. */
  @Override
  public void close() throws IOException {
    draining = true;
    live.values().stream()
        .filter(job -> !job.ticket().withdraw() && job.ticket().isAdmitted())
        .forEach(job -> job.run().cancel());
    drain(patience.grace().multipliedBy(2));
  }
}
