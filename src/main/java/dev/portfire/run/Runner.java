package dev.portfire.run;

import dev.portfire.channel.Exit;
import dev.portfire.gate.Denial;
import dev.portfire.gate.Passage;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.pool.Pool;
import dev.portfire.sandbox.Execution;
import dev.portfire.sandbox.Harvest;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.Sandbox;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Load;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Takes one admitted run through its sandbox. */
public final class Runner {
  private static final Logger LOG = Logger.getLogger(Runner.class.getName());

  /** A VM that fails before the program's start is replaced once. After it, never. */
  private static final int ATTEMPTS = 2;

  private final Pool pool;
  private final Isolation isolation;
  private final Patience patience;
  private final InstantSource clock;

  public Runner(Pool pool, Isolation isolation, Patience patience, InstantSource clock) {
    this.pool = pool;
    this.isolation = isolation;
    this.patience = patience;
    this.clock = clock;
  }

  PoolStatus status(Admission.Counts counts) {
    return new PoolStatus(isolation, pool.size(), pool.warm(), counts.running(), counts.queued());
  }

  Admission.Demand demandOf(Plan plan) {
    Limits limits = plan.limits();
    return new Admission.Demand(
        new Load(1, pool.hostMib(Shape.of(limits)), plan.heapMib(), limits.cpuPercent()),
        limits.memoryMib(),
        Duration.ofMillis(limits.timeoutMs()));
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
    Program program = plan.program().with(passage.variables(plan.program().variables()));
    for (int attempt = 1; ; attempt++) {
      run.proceed(() -> {});
      timeline.begin(Timeline.Phase.LEASE);
      Sandbox sandbox;
      Execution execution;
      try {
        sandbox =
            afterwards.own(
                new Sandbox(pool.lease(plan.template(), Shape.of(plan.limits())), patience));
        timeline.begin(Timeline.Phase.PREPARE);
        execution = sandbox.prepare(program, plan.limits(), passage);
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
        return execute(run, plan, passage, timeline, sandbox, execution);
      } catch (IOException e) {
        LOG.warning("run " + run.id() + " lost its VM: " + Text.cause(e));
        throw new Refusal(
            ErrorCode.VM_LOST,
            "the VM was lost, and the program may have run: " + Text.cause(e),
            e);
      }
    }
  }

  private RunResult execute(
      Run run, Plan plan, Passage passage, Timeline timeline, Sandbox sandbox, Execution execution)
      throws IOException {
    run.proceed(execution::kill);
    timeline.begin(Timeline.Phase.EXECUTE);
    long began = System.nanoTime();
    var wiring = new Wiring(run, plan.stdin(), passage.mask());
    Optional<Exit> exit = execution.run(wiring);
    wiring.flush();
    Verdict verdict =
        exit.map(Verdict::of)
            .orElseGet(
                () ->
                    Verdict.ofSilence(
                        run.isCancelled(), Duration.ofNanos(System.nanoTime() - began)));
    timeline.begin(Timeline.Phase.COLLECT);
    Denial.Listing denials = passage.finish();
    Harvest harvest =
        plan.collect().isEmpty() || exit.isEmpty() || run.isCancelled()
            ? Harvest.none(!plan.collect().isEmpty())
            : sandbox.collect(plan.collect()).masked(passage.mask());
    RunResult.Header header = run.header();
    return run.render(
        (stdout, stderr) -> {
          List<Limit> hit =
              Arrays.stream(Limit.values())
                  .filter(
                      limit ->
                          verdict.limitsHit().contains(limit)
                              || (limit == Limit.OUTPUT_BYTES
                                  && (stdout.truncated() || stderr.truncated())))
                  .toList();
          return new RunResult(
              run.id(),
              verdict.status(),
              verdict.exitCode(),
              verdict.signal(),
              stdout.text(),
              stderr.text(),
              stdout.exact(),
              stderr.exact(),
              stdout.truncated(),
              stderr.truncated(),
              harvest.files(),
              harvest.truncated(),
              harvest.omitted(),
              hit,
              verdict.usage(),
              isolation,
              sandbox.start(),
              header.metadata(),
              header.tenant(),
              header.keyId(),
              header.createdAt(),
              clock.instant(),
              header.stored(),
              null,
              denials.first(),
              denials.truncated());
        });
  }

  void requireIsolation(@Nullable String demanded) {
    isolation.requireAtLeast(demanded);
  }
}
