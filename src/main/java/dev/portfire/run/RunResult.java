package dev.portfire.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.portfire.model.Bytes;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Word;
import dev.portfire.pool.Start;
import dev.portfire.sandbox.Harvest;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a program did. */
public record RunResult(
    String id,
    Status status,
    @Schema(description = "Null unless the status is exited.") @Nullable Integer exitCode,
    @Nullable Integer signal,
    String stdout,
    String stderr,
    @Schema(description = "The exact bytes, only when they are not UTF-8.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable Bytes stdoutBase64,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Bytes stderrBase64,
    boolean stdoutTruncated,
    boolean stderrTruncated,
    List<Harvest.CollectedFile> files,
    @Schema(description = "Whether a cap kept files out.") boolean filesTruncated,
    List<Harvest.OmittedFile> filesOmitted,
    @Schema(description = "The limits that the program ran into, even if it survived.")
        List<Limit> limitsHit,
    Usage usage,
    Isolation isolation,
    Start start,
    Map<String, String> metadata) {

  /** How the program ended. */
  public enum Status implements Word {
    EXITED,
    SIGNALLED,
    TIMED_OUT,
    OUT_OF_MEMORY,
    CANCELLED
  }

  /** The last two are null when the guest stopped answering, and so never reported them. */
  public record Usage(long wallMs, @Nullable Long cpuMs, @Nullable Long peakMemoryBytes) {}

  /** About how much memory this and its run's raw output take. */
  public long weight() {
    return 1024
        + 3L * (stdout.length() + stderr.length())
        + files.stream().mapToLong(file -> file.size() + file.path().length() + 100).sum()
        + filesOmitted.stream().mapToLong(file -> file.path().length() + 100).sum()
        + metadata.entrySet().stream()
            .mapToLong(entry -> entry.getKey().length() + entry.getValue().length() + 100)
            .sum();
  }
}
