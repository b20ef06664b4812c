package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Fields;
import dev.portfire.tenant.LimitPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * What a run does beside running its program once, checked.
 *
 * @param compiler the limits of the compiler, if there is one
 * @param allCasesMs no case starts once the cases have taken so long
 */
record Steps(Limits compiler, List<Steps.Case> cases, boolean stopOnFailure, long allCasesMs) {
  /** What all cases together keep of their output. */
  static final long MAX_OUTPUT_BYTES = 32 << 20;

  private static final int MAX_CASES = 1000;
  private static final long COMPILE_MS = 60_000;
  private static final long COMPILER_OUTPUT_BYTES = 64 << 10;

  /** One try of the program. */
  record Case(Bytes stdin, List<String> arguments, Limits limits) {}

  static Steps of(RunRequest request, Limits limits, LimitPolicy policy) {
    long longest = policy.ceilings().timeoutMs();
    long compileMs =
        Refusal.within(
            "compile_timeout_ms",
            request.compileTimeoutMs(),
            Math.min(COMPILE_MS, longest),
            1,
            longest);
    return new Steps(
        Limits.of(
            limit ->
                switch (limit) {
                  case TIMEOUT_MS -> compileMs;
                  case CPU_MS -> 0;
                  case OUTPUT_BYTES -> COMPILER_OUTPUT_BYTES;
                  case MEMORY_MIB, PROCESSES ->
                      Math.max(limits.get(limit), policy.defaults().get(limit));
                  case CPU_PERCENT -> limits.cpuPercent();
                  case TMP_MIB ->
                      request.cases() == null
                          ? limits.tmpMib()
                          : Math.max(limits.tmpMib(), policy.defaults().tmpMib());
                }),
        casesOf(request, new LimitPolicy(limits, policy.ceilings())),
        Objects.equals(request.stopOnFailure(), true),
        longest);
  }

  private static List<Case> casesOf(RunRequest request, LimitPolicy policy) {
    List<RunRequest.RequestedCase> asked = request.cases();
    if (asked == null) {
      return List.of();
    }
    if (asked.isEmpty() || asked.size() > MAX_CASES) {
      throw Refusal.invalid("cases", "must be a list of 1 to " + MAX_CASES);
    }
    if (request.stdin() != null
        || request.stdinBase64() != null
        || Objects.equals(request.stdinOpen(), true)
        || !requireNonNullElse(request.collect(), List.of()).isEmpty()) {
      throw Refusal.invalid("cases", "cannot be given together with stdin, stdin_open or collect");
    }
    List<Case> cases = new ArrayList<>();
    for (RunRequest.RequestedCase each : asked) {
      try {
        cases.add(caseOf(each, request, policy));
      } catch (Refusal refusal) {
        String field = requireNonNullElse(refusal.field(), "");
        throw Refusal.of(
            refusal.code(),
            "cases[" + cases.size() + "]." + field,
            refusal.getMessage().substring(field.length() + 2));
      }
    }
    return cases;
  }

  private static Case caseOf(RunRequest.RequestedCase asked, RunRequest run, LimitPolicy policy) {
    RunRequest.RequestedLimits own = asked.limits();
    Limits limits = policy.resolve(limit -> own == null ? null : own.of(limit));
    for (Limit fixed : List.of(Limit.MEMORY_MIB, Limit.CPU_PERCENT)) {
      if (limits.get(fixed) > policy.defaults().get(fixed)) {
        throw Refusal.of(
            ErrorCode.LIMIT_OVER_CEILING,
            "limits." + fixed.word(),
            "is over the run's own, of " + policy.defaults().get(fixed) + ", which sizes the VM");
      }
    }
    List<String> arguments =
        Fields.strings("args", asked.args() == null ? run.args() : asked.args());
    Fields.checkCommandLine(
        "args",
        run.env(),
        Stream.concat(Fields.strings("command", run.command()).stream(), arguments.stream())
            .toList());
    return new Case(
        Fields.either("stdin", asked.stdin(), asked.stdinBase64()).orElse(Bytes.EMPTY),
        arguments,
        limits);
  }

  long inputBytes() {
    return cases.stream().mapToLong(each -> each.stdin().length()).sum();
  }

  /** The most that the cases keep, for each of two streams. */
  long outputBytes() {
    return Math.min(
        MAX_OUTPUT_BYTES / 2, cases.stream().mapToLong(each -> each.limits().outputBytes()).sum());
  }
}
