package dev.portfire.run;

import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Exit;
import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.pool.Pool;
import dev.portfire.sandbox.Execution;
import dev.portfire.sandbox.Harvest;
import dev.portfire.sandbox.Sandbox;
import dev.portfire.tenant.Admission;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.logging.Logger;

/** Takes one admitted run through its sandbox. */
public final class Runner {
  private static final Logger LOG = Logger.getLogger(Runner.class.getName());

  /** A VM that fails before the program's start is replaced once. After it, never. */
  private static final int ATTEMPTS = 2;

  private final Pool pool;
  private final Isolation isolation;
  private final Patience patience;

  public Runner(Pool pool, Isolation isolation, Patience patience) {
    this.pool = pool;
    this.isolation = isolation;
    this.patience = patience;
  }

  PoolStatus status(Admission admission) {
    return new PoolStatus(
        isolation, pool.size(), pool.warm(), admission.running(), admission.queued());
  }

  /** Ends the run, and leaves destroying its VM to {@code afterwards}, off the request's path. */
  void carryOut(Run run, Plan plan, Undo afterwards) {
    for (int attempt = 1; ; attempt++) {
      run.proceed(() -> {});
      Sandbox sandbox;
      Execution execution;
      try {
        sandbox =
            afterwards.own(
                new Sandbox(pool.lease(plan.template(), Shape.of(plan.limits())), patience));
        execution = sandbox.prepare(plan.program(), plan.limits());
      } catch (IOException e) {
        LOG.warning("run " + run.id() + " got no working VM: " + Text.cause(e));
        afterwards.close();
        if (attempt == ATTEMPTS) {
          throw new Refusal(
              ErrorCode.VM_UNAVAILABLE, "no VM could be started: " + Text.cause(e), e);
        }
        continue;
      }
      try {
        execute(run, plan, sandbox, execution);
        return;
      } catch (IOException e) {
        LOG.warning("run " + run.id() + " lost its VM: " + Text.cause(e));
        throw new Refusal(
            ErrorCode.VM_LOST,
            "the VM was lost, and the program may have run: " + Text.cause(e),
            e);
      }
    }
  }

  private void execute(Run run, Plan plan, Sandbox sandbox, Execution execution)
      throws IOException {
    run.proceed(execution::kill);
    long began = System.nanoTime();
    Optional<Exit> exit = execution.run(new Wiring(run, plan.stdin()));
    Verdict verdict =
        exit.map(Verdict::of)
            .orElseGet(
                () ->
                    Verdict.ofSilence(
                        run.isCancelled(), Duration.ofNanos(System.nanoTime() - began)));
    Harvest harvest =
        plan.collect().isEmpty() || exit.isEmpty() || run.isCancelled()
            ? Harvest.none(!plan.collect().isEmpty())
            : sandbox.collect(plan.collect());
    run.succeed(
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
              plan.metadata());
        });
  }

  private record Wiring(Run run, Bytes firstInput) implements Execution.Streams {
    @Override
    public void connectInput(ChannelStream stdin) throws IOException {
      run.stdin().connect(stdin, firstInput);
    }

    @Override
    public void output(GuestProcess.Pipe pipe, ByteBuffer data) {
      run.record(pipe, capture -> capture.append(data));
    }

    @Override
    public void truncated(GuestProcess.Pipe pipe) {
      run.record(pipe, Capture::markTruncated);
    }

    @Override
    public void started() {
      run.markStarted();
    }
  }
}
