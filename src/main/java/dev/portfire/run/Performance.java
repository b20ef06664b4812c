package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.channel.Exit;
import dev.portfire.gate.Passage;
import dev.portfire.model.Bytes;
import dev.portfire.model.Deadline;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Execution;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.Sandbox;
import dev.portfire.watch.Watcher;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A run's processes in its VM, one after another: any compiler, then the program or its cases. */
final class Performance {
  private static final RunResult.Usage NOTHING = new RunResult.Usage(0, 0L, 0L);

  private final Run run;
  private final Plan plan;
  private final Program program;
  private final Passage passage;
  private final Sandbox sandbox;
  private final Optional<Watcher> watcher;
  private final Execution first;
  private final List<StepResult> cases = new ArrayList<>();
  private @Nullable StepResult compilation;
  private long outputRoom = Steps.MAX_OUTPUT_BYTES;
  private boolean silent;
  private Duration inGuest = Duration.ZERO;

  /** Puts the files in place, and runs nothing. */
  Performance(Run run, Plan plan, Program program, Passage passage, Sandbox sandbox)
      throws IOException {
    this.run = run;
    this.plan = plan;
    this.program = program;
    this.passage = passage;
    this.sandbox = sandbox;
    watcher =
        !sandbox.canBeWatched()
            ? Optional.empty()
            : passage.watch(
                new Watcher.Task(
                    run.header().tenant(),
                    run.id(),
                    plan.template().name(),
                    false,
                    plan.limits().cpuPercent(),
                    _ -> run.cancel(),
                    run::isCancelled,
                    run::record));
    sandbox.supervise(passage.measures(), watcher, program.compiler().isPresent());
    if (program.compiler().isPresent() && plan.steps().cases().isEmpty()) {
      sandbox.expect(program.inPlace(program.arguments()));
    }
    first =
        program.compiler().isPresent() || !plan.steps().cases().isEmpty()
            ? sandbox.prepare(
                program.compiler().orElse(program.filesOnly()), plan.steps().compiler(), passage)
            : sandbox.prepare(program, plan.limits(), passage);
  }

  /** The program's own output goes to the run. */
  Verdict perform() throws IOException {
    run.proceed(first::kill);
    if (program.compiler().isEmpty() && plan.steps().cases().isEmpty()) {
      return execute(first, run, plan.stdin());
    }
    if (program.compiler().isPresent()) {
      StepResult compiled = apart(first, Bytes.EMPTY);
      compilation = compiled;
      if (run.isCancelled()) {
        return notRun(RunResult.Status.CANCELLED);
      }
      if (!compiled.succeeded()) {
        return notRun(RunResult.Status.COMPILE_FAILED);
      }
    }
    if (!plan.steps().cases().isEmpty()) {
      return tryCases();
    }
    Execution execution = sandbox.prepare(program.inPlace(program.arguments()), plan.limits());
    return proceed(execution)
        ? execute(execution, run, plan.stdin())
        : notRun(RunResult.Status.CANCELLED);
  }

  private static Verdict notRun(RunResult.Status status) {
    return new Verdict(status, null, null, Set.of(), NOTHING);
  }

  /** Something may have run by now, so a cancellation is a result. */
  private boolean proceed(Execution execution) {
    try {
      run.proceed(execution::kill);
      return true;
    } catch (Refusal cancelled) {
      return false;
    }
  }

  private Verdict tryCases() throws IOException {
    run.markStarted();
    var deadline = Deadline.in(Duration.ofMillis(plan.steps().allCasesMs()));
    for (Steps.Case each : plan.steps().cases()) {
      if (deadline.hasPassed()) {
        return sumUp(
            new Verdict(RunResult.Status.TIMED_OUT, null, null, Set.of(Limit.TIMEOUT_MS), NOTHING));
      }
      long kept = Math.clamp(outputRoom / 2, 0, each.limits().outputBytes());
      Execution execution =
          sandbox.prepareAfresh(
              program.inPlace(each.arguments()),
              Limits.of(limit -> limit == Limit.OUTPUT_BYTES ? kept : each.limits().get(limit)));
      if (!proceed(execution)) {
        break;
      }
      StepResult result = apart(execution, each.stdin());
      cases.add(result);
      if (silent || run.isCancelled() || (plan.steps().stopOnFailure() && !result.succeeded())) {
        break;
      }
    }
    if (run.isCancelled()) {
      return sumUp(notRun(RunResult.Status.CANCELLED));
    }
    StepResult telling =
        cases.stream().filter(result -> !result.succeeded()).findFirst().orElse(cases.getLast());
    return sumUp(
        new Verdict(
            telling.status(),
            telling.exitCode(),
            telling.signal(),
            Set.copyOf(telling.limitsHit()),
            NOTHING));
  }

  /** With the usage of all cases. */
  private Verdict sumUp(Verdict ending) {
    List<RunResult.Usage> all = cases.stream().map(StepResult::usage).toList();
    return new Verdict(
        ending.status(),
        ending.exitCode(),
        ending.signal(),
        ending.limitsHit(),
        new RunResult.Usage(
            all.stream().mapToLong(RunResult.Usage::wallMs).sum(),
            all.stream().mapToLong(usage -> requireNonNullElse(usage.cpuMs(), 0L)).sum(),
            all.stream()
                .mapToLong(usage -> requireNonNullElse(usage.peakMemoryBytes(), 0L))
                .max()
                .orElse(0)));
  }

  /** With output of its own. */
  private StepResult apart(Execution execution, Bytes stdin) throws IOException {
    var step = new Run(run.header(), false);
    Verdict verdict = execute(execution, step, stdin);
    outputRoom -= step.outputBytes();
    return step.render((stdout, stderr) -> StepResult.of(verdict, stdout, stderr));
  }

  private Verdict execute(Execution execution, Run into, Bytes stdin) throws IOException {
    long began = System.nanoTime();
    var wiring = new Wiring(into, stdin, passage.mask());
    Optional<Exit> exit = execution.run(wiring);
    wiring.flush();
    inGuest = inGuest.plus(execution.inGuest());
    silent = exit.isEmpty();
    return exit.map(Verdict::of)
        .orElseGet(
            () ->
                Verdict.ofSilence(run.isCancelled(), Duration.ofNanos(System.nanoTime() - began)));
  }

  /** Once, at the end. */
  Watcher.Findings findings(Verdict verdict) {
    return watcher
        .map(
            each ->
                each.finish(
                    requireNonNullElse(verdict.usage().cpuMs(), 0L),
                    requireNonNullElse(verdict.usage().peakMemoryBytes(), 0L),
                    verdict.limitsHit()))
        .orElse(Watcher.Findings.NONE);
  }

  Duration inGuest() {
    return inGuest;
  }

  boolean wasKilled() {
    return watcher.filter(Watcher::hasKilled).isPresent();
  }

  /** Whether the guest let a deadline pass without a word. */
  boolean fellSilent() {
    return silent;
  }

  @Nullable StepResult compilation() {
    return compilation;
  }

  List<StepResult> cases() {
    return List.copyOf(cases);
  }
}
