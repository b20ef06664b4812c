package dev.portfire.run;

import dev.portfire.gate.Gate;
import dev.portfire.model.Bytes;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenant;
import dev.portfire.tenant.Tenants;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The core's door for new runs: authorise, check, admit, record, and start. */
public final class Runs {
  /** The most for one write to stdin. */
  public static final int MAX_STDIN_WRITE = 4 << 20;

  private static final Duration CLAIM_WAIT = Duration.ofMinutes(5);
  private static final Pattern IDEMPOTENCY_KEY = Pattern.compile("[ -~]{1,255}");

  /** What comes beside a request, in its headers. */
  public record Envelope(@Nullable String idempotencyKey, @Nullable String traceparent) {
    public static final Envelope NONE = new Envelope(null, null);
  }

  private final Tenants tenants;
  private final Keys keys;
  private final Planner planner;
  private final Admission admission;
  private final Runner runner;
  private final Ledger ledger;
  private final Scheduler scheduler;
  private volatile @Nullable Roster roster;
  private volatile Runnable onOffer = () -> {};
  private final ByteBudget stdinBudget = new ByteBudget(16L * MAX_STDIN_WRITE);

  /** A tenant's requests with idempotency keys are taken one at a time. */
  private final Map<String, Object> claiming = new ConcurrentHashMap<>();

  public Runs(
      Tenants tenants,
      Keys keys,
      Planner planner,
      Admission admission,
      Runner runner,
      Ledger ledger,
      Scheduler scheduler) {
    this.tenants = tenants;
    this.keys = keys;
    this.planner = planner;
    this.admission = admission;
    this.runner = runner;
    this.ledger = ledger;
    this.scheduler = scheduler;
  }

  /**
   * Never waits for room: the run is recorded, and queued or under way, when this returns.
   *
   * @param memory the request's share of the queue's bytes, which passes to the run
   */
  public Run submit(Caller caller, RunRequest request, Envelope envelope, ByteBudget.Share memory) {
    caller.require(Scope.RUN);
    planner.supply(caller.tenant(), request);
    String key = envelope.idempotencyKey();
    if (key == null) {
      return start(caller, request, null, envelope, memory);
    }
    if (!IDEMPOTENCY_KEY.matcher(key).matches()) {
      throw Refusal.invalid("Idempotency-Key", "must be 1 to 255 printable ASCII characters");
    }
    var claim = new Ledger.Claim(key, Json.digest(request));
    synchronized (claiming.computeIfAbsent(caller.tenant(), _ -> new Object())) {
      Supplier<Optional<Run>> earlier =
          () -> ledger.findClaim(caller.tenant(), key).map(row -> replay(row, claim, memory));
      try {
        return earlier.get().orElseGet(() -> start(caller, request, claim, envelope, memory));
      } catch (Refusal refusal) {
        if (refusal.code() != ErrorCode.ALREADY_EXISTS) {
          throw refusal;
        }
        return earlier
            .get()
            .orElseThrow(() -> new Refusal(ErrorCode.NOT_STARTED, refusal.getMessage()));
      }
    }
  }

  /** Makes it a fleet's. The listener is told of each async run that is put in the queue. */
  void share(Roster shared, Runnable listener) {
    roster = shared;
    onOffer = listener;
  }

  private Run replay(RunRow row, Ledger.Claim claim, ByteBudget.Share memory) {
    if (!claim.digest().equals(row.digest())) {
      throw Refusal.of(
          ErrorCode.IDEMPOTENCY_MISMATCH, "Idempotency-Key", "was used for a different request");
    }
    String id = row.run().id();
    Roster shared = roster;
    if (shared != null && !row.async() && !(row.run().stored() && row.run().endedAt() != null)) {
      shared.preferItsHost(row);
    }
    return scheduler
        .findRecent(id)
        .orElseGet(
            () -> {
              RunResult now = ledger.find(id).orElse(row).run(); // it may have ended just now
              if (shared != null && !row.async() && now.endedAt() == null) {
                throw new Refusal(
                    ErrorCode.STORAGE_UNAVAILABLE,
                    "what became of the run " + id + " is not recorded yet");
              }
              return Run.of(
                  row.async() || now.error() != null
                      ? now
                      : Stored.load(ledger.store(), id, RunResult.class, memory::grow)
                          .orElseThrow(
                              () ->
                                  Refusal.of(
                                      ErrorCode.RESULT_EXPIRED,
                                      "Idempotency-Key",
                                      "its run, "
                                          + id
                                          + ", is over, and the output is no longer kept")));
            });
  }

  private Run start(
      Caller caller,
      RunRequest request,
      Ledger.@Nullable Claim claim,
      Envelope envelope,
      ByteBudget.Share memory) {
    Tenant tenant = tenants.of(caller);
    Plan plan = planner.plan(tenant, request);
    if (scheduler.isDraining()) {
      throw Scheduler.stopping();
    }
    memory.grow(plan.permit().weight());
    planner.requireDisk();
    var run =
        new Run(
            new RunResult.Header(
                Ids.next(),
                tenant.name(),
                caller.keyId(),
                ledger.now(),
                plan.metadata(),
                plan.stored()),
            plan.stdinOpen());
    Roster shared = roster;
    if (shared != null && plan.async()) {
      return enqueue(shared, run.header(), plan, request, claim, tenant);
    }
    if (shared != null) {
      shared
          .fleet()
          .requireServing(plan.isolation().word(), runner.demandOf(plan).load().memoryMib());
    }
    try (Undo image = planner.provide(plan);
        var undo = new Undo()) {
      Admission.Ticket ticket =
          undo.own(
              admission.enter(tenant.name(), runner.demandOf(plan), plan.permit().needsApproval()));
      if (shared == null) {
        ledger.accept(run.header(), plan, request, claim, tenant.quota());
      } else {
        shared.accept(run.header(), plan, request, claim, tenant.quota());
      }
      scheduler.start(
          new Scheduler.Job(
              run,
              plan,
              tenant.quota(),
              undo.keep(ticket),
              memory.handOver(),
              image.handOver(),
              claim != null,
              false,
              envelope.traceparent()));
    }
    try {
      keys.callerOf(caller.keyId()); // a revocation that came just now would have missed this run
      if (plan.async()) {
        ledger.store().sync();
      }
    } catch (Refusal refusal) {
      run.cancel();
      throw refusal;
    }
    return run;
  }

  private Run enqueue(
      Roster shared,
      RunResult.Header run,
      Plan plan,
      RunRequest request,
      Ledger.@Nullable Claim claim,
      Tenant tenant) {
    Admission.Demand demand = runner.demandOf(plan);
    admission.requireCapacity(demand);
    shared.requirePlace(tenant.name());
    shared.accept(run, plan, request, claim, tenant.quota());
    shared.offer(run, plan.isolation(), demand, request.mayRunAgain());
    onOffer.run();
    return Run.of(run.withoutResult(RunResult.Status.QUEUED, null, null));
  }

  /** Settles what dead processes left, and queues again the async runs that never started. */
  public void recover(ByteBudget budget) throws IOException {
    for (RunRow row : ledger.recover(scheduler::report)) {
      try {
        takeUp(row, budget);
      } catch (Refusal refusal) {
        scheduler.report(ledger.end(row, RunResult.Status.REJECTED, refusal));
      }
    }
  }

  /** Queues here an async run that another process accepted. */
  void takeUp(RunRow row, ByteBudget budget) {
    RunResult.Header header = row.run().header();
    try (var image = new Undo()) {
      Tenant tenant = tenants.of(keys.callerOf(header.keyId()));
      ByteBudget.Share memory = budget.open(tenant.name());
      RunRequest request =
          Stored.load(ledger.store(), header.id(), RunRequest.class, _ -> {}).orElseThrow();
      Plan plan =
          planner.plan(
              tenant,
              request,
              Stored.Version.isKeptFor(request)
                  ? Stored.load(ledger.store(), header.id(), Stored.Version.class, _ -> {})
                  : Optional.empty());
      image.own(planner.provide(plan));
      Admission.Ticket ticket =
          admission.reenter(tenant.name(), runner.demandOf(plan), plan.permit().needsApproval());
      memory.hold(plan.inputBytes() + plan.permit().weight());
      var run = new Run(header, plan.stdinOpen());
      scheduler.start(
          new Scheduler.Job(
              run,
              plan,
              tenant.quota(),
              ticket,
              memory.handOver(),
              image.handOver(),
              false,
              request.mayRunAgain(),
              null));
      if (plan.permit().needsApproval()) {
        Undo.quietly(() -> dropIfEnded(run));
      }
    }
  }

  /**
   * One that was cancelled while its image came cannot start, and must not ask anybody to let it.
   */
  private void dropIfEnded(Run run) {
    if (ledger.find(run.id()).filter(row -> row.run().endedAt() == null).isEmpty()) {
      run.cancel();
    }
  }

  /** Apart from the queue's, which would otherwise starve the very runs that it waits for. */
  public ByteBudget stdinBudget() {
    return stdinBudget;
  }

  public void writeStdin(Caller caller, String id, Bytes data, boolean close) {
    caller.require(Scope.RUN);
    for (var deadline = Deadline.in(CLAIM_WAIT); ; ) {
      Run run =
          scheduler
              .find(id)
              .or(() -> awaitHere(caller, id, deadline))
              .filter(found -> caller.sees(found.header().tenant()))
              .orElseThrow(
                  () ->
                      new Refusal(
                          ErrorCode.NOT_FOUND, "no run " + Text.quote(id) + " is under way"));
      if (data.length() > MAX_STDIN_WRITE) {
        throw new Refusal(
            ErrorCode.REQUEST_TOO_LARGE,
            "one write to stdin is at most " + MAX_STDIN_WRITE + " bytes");
      }
      try {
        run.stdin().write(data, close);
        return;
      } catch (Refusal refusal) {
        if (!run.wasPutBack()) {
          throw refusal;
        }
        if (scheduler.isDraining() || deadline.hasPassed()) {
          throw new Refusal(
              ErrorCode.NOT_STARTED, "the run went back to the queue, and nothing was written");
        }
        Undo.quietly(() -> Waits.sleep(Duration.ofMillis(50)));
      }
    }
  }

  /** In a fleet, a run may be another host's, or no host's yet. */
  private Optional<Run> awaitHere(Caller caller, String id, Deadline deadline) {
    Roster shared = roster;
    while (shared != null) {
      Optional<RunRow> row =
          ledger
              .find(id)
              .filter(found -> caller.sees(found.run().tenant()) && found.run().endedAt() == null);
      row.ifPresent(shared::requireNotElsewhere);
      if (row.isEmpty() || scheduler.find(id).isPresent()) {
        break;
      }
      if (deadline.hasPassed()) {
        throw new Refusal(ErrorCode.QUEUE_TIMEOUT, "no host has had room for that run yet");
      }
      try {
        shared.awaitChange(row.get(), deadline.left());
      } catch (InterruptedException e) {
        throw new Refusal(ErrorCode.NOT_STARTED, Text.cause(Waits.interrupted()), e);
      }
    }
    return scheduler.find(id);
  }

  /** A tenant learns nothing of the others' runs. */
  public PoolStatus status(Caller caller) {
    caller.require(Scope.READ);
    return runner.status(caller.isAdmin() ? admission.counts() : admission.counts(caller.tenant()));
  }

  /** For whoever runs code, and so must choose. */
  public IsolationList isolation(Caller caller) {
    caller.require(Scope.RUN);
    return IsolationList.of(runner.levels(), tenants.of(caller).minIsolation());
  }

  public Defaults defaults() {
    return planner.defaults();
  }

  public Gate gate() {
    return planner.gate();
  }
}
