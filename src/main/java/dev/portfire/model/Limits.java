package dev.portfire.model;

import java.util.function.ToLongFunction;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** A value for every limit. */
public record Limits(
    long timeoutMs,
    @Schema(description = "0 for none.") long cpuMs,
    long memoryMib,
    long cpuPercent,
    long tmpMib,
    long processes,
    long outputBytes) {

  public static Limits of(ToLongFunction<Limit> value) {
    return new Limits(
        value.applyAsLong(Limit.TIMEOUT_MS),
        value.applyAsLong(Limit.CPU_MS),
        value.applyAsLong(Limit.MEMORY_MIB),
        value.applyAsLong(Limit.CPU_PERCENT),
        value.applyAsLong(Limit.TMP_MIB),
        value.applyAsLong(Limit.PROCESSES),
        value.applyAsLong(Limit.OUTPUT_BYTES));
  }

  public long get(Limit limit) {
    return switch (limit) {
      case TIMEOUT_MS -> timeoutMs;
      case CPU_MS -> cpuMs;
      case MEMORY_MIB -> memoryMib;
      case CPU_PERCENT -> cpuPercent;
      case TMP_MIB -> tmpMib;
      case PROCESSES -> processes;
      case OUTPUT_BYTES -> outputBytes;
    };
  }
}
