package dev.portfire.channel;

import static java.util.stream.Collectors.toSet;

import dev.portfire.model.Limit;
import dev.portfire.model.Shape;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The agent's report of a process's end.
 *
 * @param signal zero unless a signal ended it
 */
public record Exit(
    int signal,
    int code,
    Set<Exit.Finding> findings,
    Duration wall,
    Duration cpu,
    long peakMemoryBytes) {
  static final int REPORT_BYTES = 36;

  /** What the agent saw. The bits are those of the agent's process.c. */
  public enum Finding {
    KILLED_AT_TIMEOUT(0),
    KILLED_AT_CPU_LIMIT(1),
    KILLED_BY_HOST(2),
    KILLED_FOR_MEMORY(3),
    HIT_MEMORY(4),
    HIT_PROCESSES(5),
    HIT_SCRATCH(6);

    private final int bit;

    Finding(int bit) {
      this.bit = bit;
    }
  }

  /** Waits for the end of the process that this stream started. */
  public static Exit of(ChannelStream start) throws IOException {
    return decode(start.result(REPORT_BYTES));
  }

  /** Usage is billed, so a guest is not believed where it claims more than it can have had. */
  public Exit within(Duration elapsed, Shape shape) {
    return new Exit(
        signal,
        code,
        findings,
        Collections.min(List.of(wall, elapsed)),
        Collections.min(List.of(cpu, elapsed.multipliedBy(shape.vcpus()))),
        Math.min(peakMemoryBytes, (long) shape.memoryMib() << 20));
  }

  static Exit decode(ByteBuffer report) throws Violation {
    int signal = report.getInt();
    int code = report.getInt();
    int bits = report.getInt();
    long wall = report.getLong();
    long cpu = report.getLong();
    long memory = report.getLong();
    if (signal < 0 || signal > 64 || code < 0 || code > 255 || wall < 0 || cpu < 0 || memory < 0) {
      throw new Violation("an impossible exit");
    }
    Set<Finding> findings = EnumSet.allOf(Finding.class);
    findings.removeIf(finding -> (bits & (1 << finding.bit)) == 0);
    return new Exit(
        signal,
        code,
        findings,
        Duration.of(wall, ChronoUnit.MICROS),
        Duration.of(cpu, ChronoUnit.MICROS),
        memory);
  }

  public Set<Limit> limitsHit() {
    return findings.stream().flatMap(finding -> limitOf(finding).stream()).collect(toSet());
  }

  private static Optional<Limit> limitOf(Finding finding) {
    return switch (finding) {
      case KILLED_AT_TIMEOUT -> Optional.of(Limit.TIMEOUT_MS);
      case KILLED_AT_CPU_LIMIT -> Optional.of(Limit.CPU_MS);
      case KILLED_FOR_MEMORY, HIT_MEMORY -> Optional.of(Limit.MEMORY_MIB);
      case HIT_PROCESSES -> Optional.of(Limit.PROCESSES);
      case HIT_SCRATCH -> Optional.of(Limit.TMP_MIB);
      case KILLED_BY_HOST -> Optional.empty();
    };
  }
}
