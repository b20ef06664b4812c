package dev.portfire.run;

import static java.util.Objects.requireNonNull;

import dev.portfire.gate.Denial;
import dev.portfire.gate.Passage;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Levels;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.pool.Guest;
import dev.portfire.pool.Pool;
import dev.portfire.pool.Spares;
import dev.portfire.sandbox.Harvest;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.Sandbox;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Load;
import dev.portfire.watch.Watcher;
import java.io.IOException;
import java.time.InstantSource;
import java.util.Map;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Takes one admitted run through its sandbox. */
public final class Runner {
  private static final Logger LOG = Logger.getLogger(Runner.class.getName());

  /** A VM that fails before the program's start is replaced once. After it, never. */
  private static final int ATTEMPTS = 2;

  private final Map<Isolation, Pool> pools;
  private final @Nullable Spares spares;
  private final Levels levels;
  private final Patience patience;
  private final InstantSource clock;

  public Runner(Pool pool, Isolation isolation, Patience patience, InstantSource clock) {
    this(pool, null, isolation, patience, clock);
  }

  public Runner(
      Pool pool,
      @Nullable Spares spares,
      Isolation isolation,
      Patience patience,
      InstantSource clock) {
    this(Map.of(isolation, pool), spares, Levels.only(isolation), patience, clock);
  }

  /** There is a pool for each level that is offered. The spares are of the usual one. */
  public Runner(
      Map<Isolation, Pool> pools,
      @Nullable Spares spares,
      Levels levels,
      Patience patience,
      InstantSource clock) {
    this.pools = pools;
    this.spares = spares;
    this.levels = levels;
    this.patience = patience;
    this.clock = clock;
  }

  PoolStatus status(Admission.Counts counts) {
    return new PoolStatus(
        levels.usual(),
        pools.values().stream().mapToInt(Pool::size).sum(),
        pools.values().stream().mapToInt(Pool::warm).sum(),
        counts.running(),
        counts.queued());
  }

  private Pool poolFor(Plan plan) {
    return requireNonNull(pools.get(plan.isolation()));
  }

  Admission.Demand demandOf(Plan plan) {
    Limits limits = plan.largest();
    return new Admission.Demand(
        new Load(1, poolFor(plan).hostMib(Shape.of(limits)), plan.heapMib(), limits.cpuPercent()),
        limits.memoryMib(),
        plan.longest());
  }

  /**
   * Leaves destroying the VM to {@code afterwards}, off the request's path.
   *
   * @param beforeStart is the last thing that happens while none of the program has run
   */
  RunResult carryOut(
      Run run,
      Plan plan,
      Passage passage,
      Timeline timeline,
      Runnable beforeStart,
      Undo afterwards) {
    Program program =
        plan.program()
            .with(
                passage
                    .measures()
                    .hooks()
                    .addTo(
                        passage.variables(plan.program().variables()),
                        plan.template().traits().config().env()));
    for (int attempt = 1; ; attempt++) {
      run.proceed(() -> {});
      timeline.begin(Timeline.Phase.LEASE);
      Sandbox sandbox;
      Performance performance;
      try {
        sandbox = afterwards.own(new Sandbox(lease(run.header().tenant(), plan), patience));
        timeline.begin(Timeline.Phase.PREPARE);
        performance = new Performance(run, plan, program, passage, sandbox);
      } catch (IOException e) {
        LOG.warning("run " + run.id() + " got no working VM: " + Text.cause(e));
        afterwards.close();
        if (attempt == ATTEMPTS) {
          throw new Refusal(
              ErrorCode.VM_UNAVAILABLE, "no VM could be started: " + Text.cause(e), e);
        }
        continue;
      }
      beforeStart.run();
      try {
        return execute(run, plan, passage, timeline, sandbox, performance);
      } catch (IOException e) {
        LOG.warning("run " + run.id() + " lost its VM: " + Text.cause(e));
        throw new Refusal(
            ErrorCode.VM_LOST,
            "the VM was lost, and the program may have run: " + Text.cause(e),
            e);
      }
    }
  }

  private Guest lease(String tenant, Plan plan) throws IOException {
    Shape shape = Shape.of(plan.largest());
    Guest spare =
        spares == null || plan.isolation() != levels.usual()
            ? null
            : spares.take(tenant, plan.template(), shape);
    return spare != null ? spare : poolFor(plan).lease(plan.template(), shape);
  }

  private RunResult execute(
      Run run,
      Plan plan,
      Passage passage,
      Timeline timeline,
      Sandbox sandbox,
      Performance performance)
      throws IOException {
    timeline.begin(Timeline.Phase.EXECUTE);
    Verdict verdict = performance.perform();
    if (performance.fellSilent()) {
      var silence =
          new IOException("its guest fell silent " + sandbox.silence().toSeconds() + " s ago");
      LOG.warning("run " + run.id() + ": " + Text.cause(sandbox.explain(silence)));
    }
    timeline.waitedForGuest(performance.inGuest());
    timeline.begin(Timeline.Phase.COLLECT);
    Watcher.Findings findings = performance.findings(verdict);
    Denial.Listing denials = passage.finish();
    Harvest harvest =
        plan.collect().isEmpty() || performance.fellSilent() || run.isCancelled()
            ? Harvest.none(!plan.collect().isEmpty())
            : sandbox.collect(plan.collect()).masked(passage.mask());
    RunResult.Header header = run.header();
    StepResult own = run.render((stdout, stderr) -> StepResult.of(verdict, stdout, stderr));
    var result =
        new RunResult(
            run.id(),
            own.status() == RunResult.Status.CANCELLED && performance.wasKilled()
                ? RunResult.Status.KILLED
                : own.status(),
            own.exitCode(),
            own.signal(),
            own.stdout(),
            own.stderr(),
            own.stdoutBase64(),
            own.stderrBase64(),
            own.stdoutTruncated(),
            own.stderrTruncated(),
            harvest.files(),
            harvest.truncated(),
            harvest.omitted(),
            own.limitsHit(),
            own.usage(),
            plan.isolation(),
            sandbox.start(),
            header.metadata(),
            header.tenant(),
            header.keyId(),
            header.createdAt(),
            clock.instant(),
            header.stored(),
            null,
            denials.first(),
            denials.truncated(),
            plan.template().name(),
            plan.template().digest(),
            performance.compilation(),
            performance.cases(),
            findings.trace(),
            findings.anomaly(),
            null,
            plan.limits(),
            timeline.soFar());
    return passage
        .receipt(() -> Attestation.of(plan, run.stdin(), result))
        .map(result::with)
        .orElse(result);
  }

  Levels levels() {
    return levels;
  }
}
