package dev.portfire.run;

import dev.portfire.channel.Exit;
import dev.portfire.model.Limit;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What an exit means. It rests on what the agent saw, never on an exit code. */
record Verdict(
    RunResult.Status status,
    @Nullable Integer exitCode,
    @Nullable Integer signal,
    Set<Limit> limitsHit,
    RunResult.Usage usage) {
  static Verdict of(Exit exit) {
    RunResult.Status status =
        exit.signal() == 0 ? RunResult.Status.EXITED : statusOfSignal(exit.findings());
    return new Verdict(
        status,
        exit.signal() == 0 ? exit.code() : null,
        exit.signal() == 0 ? null : exit.signal(),
        exit.limitsHit(),
        new RunResult.Usage(exit.wall().toMillis(), exit.cpu().toMillis(), exit.peakMemoryBytes()));
  }

  /** The host ended the VM, since the guest did not end the program. */
  static Verdict ofSilence(boolean cancelled, Duration wall) {
    return new Verdict(
        cancelled ? RunResult.Status.CANCELLED : RunResult.Status.TIMED_OUT,
        null,
        null,
        cancelled ? Set.of() : Set.of(Limit.TIMEOUT_MS),
        new RunResult.Usage(wall.toMillis(), null, null));
  }

  private static RunResult.Status statusOfSignal(Set<Exit.Finding> findings) {
    if (findings.contains(Exit.Finding.KILLED_FOR_MEMORY)) {
      return RunResult.Status.OUT_OF_MEMORY;
    }
    if (findings.contains(Exit.Finding.KILLED_AT_TIMEOUT)
        || findings.contains(Exit.Finding.KILLED_AT_CPU_LIMIT)) {
      return RunResult.Status.TIMED_OUT;
    }
    return findings.contains(Exit.Finding.KILLED_BY_HOST)
        ? RunResult.Status.CANCELLED
        : RunResult.Status.SIGNALLED;
  }
}
