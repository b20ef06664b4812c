package dev.portfire.run;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenants;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The core's door for runs that have been accepted: getting, listing, cancelling, and usage. */
public final class Records {
  private static final long LONGEST_WAIT_MS = 60_000;
  private static final Duration LOOK_AGAIN = Duration.ofMillis(500);
  private static final Duration CANCEL_WAIT = Duration.ofSeconds(10);

  private final Tenants tenants;
  private final Ledger ledger;
  private final Scheduler scheduler;

  public Records(Tenants tenants, Ledger ledger, Scheduler scheduler) {
    this.tenants = tenants;
    this.ledger = ledger;
    this.scheduler = scheduler;
  }

  /** With its output, where that was stored. */
  public RunResult get(Caller caller, RunQuery.GetRunRequest request, ByteBudget.Share memory)
      throws InterruptedException {
    caller.require(Scope.READ);
    RunResult run =
        settled(
            visible(caller, request.id()),
            Duration.ofMillis(Refusal.within("wait_ms", request.waitMs(), 0, 0, LONGEST_WAIT_MS)));
    return Stored.load(ledger.store(), run.id(), RunResult.class, memory::grow).orElse(run);
  }

  public RunRequest request(Caller caller, @Nullable String id, ByteBudget.Share memory) {
    caller.require(Scope.READ);
    String known = visible(caller, id).id();
    return Stored.load(ledger.store(), known, RunRequest.class, memory::grow)
        .orElseThrow(() -> new Refusal(ErrorCode.NOT_FOUND, "that run's request was not stored"));
  }

  /** A run that is over stays as it is. The reply has no output. */
  public RunResult cancel(Caller caller, @Nullable String id) throws InterruptedException {
    caller.require(Scope.RUN);
    RunResult run = visible(caller, id);
    Optional<Roster> roster = scheduler.roster();
    if (roster.isPresent()) {
      return cancelAnywhere(run, roster.get());
    }
    scheduler.find(run.id()).ifPresent(Run::cancel);
    if (settled(run, CANCEL_WAIT).status()
        == RunResult.Status.QUEUED) { // for the daemon's next start
      ledger
          .find(run.id())
          .ifPresent(row -> ledger.end(row, RunResult.Status.CANCELLED, Run.cancelledEarly()));
      ledger.store().sync();
    }
    return settled(run, Duration.ZERO);
  }

  /** It may pass from the queue to a host meanwhile, or back. */
  private RunResult cancelAnywhere(RunResult seen, Roster roster) throws InterruptedException {
    RunResult run = seen;
    for (var deadline = Deadline.in(CANCEL_WAIT);
        run.endedAt() == null && !deadline.hasPassed();
        run = settled(run, LOOK_AGAIN)) {
      Optional<Run> live = scheduler.find(run.id());
      live.ifPresent(Run::cancel);
      if (live.isEmpty()) {
        ledger
            .find(run.id())
            .filter(row -> row.run().endedAt() == null)
            .ifPresent(
                row -> {
                  roster.requireNotElsewhere(row);
                  if (row.run().status() == RunResult.Status.QUEUED) {
                    roster.cancel(row);
                  }
                });
      }
    }
    return run;
  }

  /** Its usage and its audit entries stay. */
  public RunResult delete(Caller caller, @Nullable String id) {
    caller.require(Scope.RUN);
    RunResult run = visible(caller, id);
    if (run.endedAt() == null) {
      throw Refusal.invalid("id", "that run is not over. Cancel it first");
    }
    ledger.delete(caller, run);
    return run;
  }

  public RunQuery.RunPage list(Caller caller, RunQuery query) {
    caller.require(Scope.READ);
    return query.ask(ledger.store(), tenants.narrow(caller, query.tenant()));
  }

  public Activity activity(Caller caller, Activity.ActivityQuery query) {
    caller.require(Scope.READ);
    return Activity.of(ledger.store(), ledger.now(), query, tenants.narrow(caller, query.tenant()));
  }

  public Metering.UsageReport usage(Caller caller, Metering.UsageQuery query) {
    caller.require(Scope.READ);
    return Metering.report(ledger.store(), query, tenants.narrow(caller, query.tenant()));
  }

  private RunResult visible(Caller caller, @Nullable String asked) {
    String id = Refusal.required("id", asked);
    return ledger
        .find(id)
        .map(RunRow::run)
        .filter(run -> caller.sees(run.tenant()))
        .orElseThrow(() -> Refusal.notFound("run", id));
  }

  private RunResult settled(RunResult run, Duration wait) throws InterruptedException {
    if (run.endedAt() != null) {
      return run;
    }
    var deadline = Deadline.in(wait);
    while (true) {
      Optional<Run> live = scheduler.find(run.id());
      if (live.isPresent()) {
        live.get().awaitEnd(deadline.left());
      }
      if (ledger.isUnsaved(run.id())) {
        ledger.saveUnsaved();
      }
      Optional<RunRow> row = ledger.find(run.id());
      Optional<Roster> roster = scheduler.roster();
      if (row.isEmpty()
          || row.get().run().endedAt() != null
          || roster.isEmpty()
          || deadline.hasPassed()) {
        return row.map(RunRow::run).orElse(run);
      }
      roster.get().awaitChange(row.get(), deadline.left());
    }
  }
}
