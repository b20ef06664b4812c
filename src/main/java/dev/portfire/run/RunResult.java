package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.gate.Denial;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Word;
import dev.portfire.pool.Start;
import dev.portfire.sandbox.Harvest;
import dev.portfire.watch.Anomaly;
import dev.portfire.watch.Trace;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A run: where it stands, and what its program did. */
public record RunResult(
    String id,
    Status status,
    @Schema(description = "Null unless the status is exited.") @Nullable Integer exitCode,
    @Nullable Integer signal,
    @Schema(description = "Null until the end, and where output was not kept.")
        @Nullable String stdout,
    @Nullable String stderr,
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
    @Nullable Usage usage,
    @Nullable Isolation isolation,
    @Nullable Start start,
    Map<String, String> metadata,
    String tenant,
    String keyId,
    Instant createdAt,
    @Nullable Instant endedAt,
    @Schema(description = "Whether the request and the output are kept.") boolean stored,
    @Schema(description = "Why the program has no result.") @Nullable Failure error,
    @Schema(description = "What the gate or its profile refused, each once.") List<Denial> denied,
    @Schema(description = "Whether there were over 100.") boolean deniedTruncated,
    @Schema(description = "Null until the end.") @Nullable String template,
    @Schema(description = "Of the version that it ran on.") @Nullable String templateDigest,
    @Schema(description = "Null unless its language has a compiler.") @Nullable StepResult compile,
    @Schema(description = "Those that ran, where the output is kept.") List<StepResult> cases,
    @Schema(description = "If it was asked for, where the output is kept.") @Nullable Trace trace,
    @Nullable Anomaly anomaly,
    @Schema(
            description = "A DSSE envelope, if it was asked for, where the output is kept.",
            implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode receipt,
    @Schema(description = "Those that it had. Null without a result.") @Nullable Limits limits,
    @Schema(description = "Null without a result.") Timeline.@Nullable Phases phases) {

  /** A stored result may have no lists. */
  public RunResult {
    denied = requireNonNullElse(denied, List.of());
    cases = requireNonNullElse(cases, List.of());
  }

  /** A result with none of the later fields. */
  public RunResult(
      String id,
      Status status,
      @Nullable Integer exitCode,
      @Nullable Integer signal,
      @Nullable String stdout,
      @Nullable String stderr,
      @Nullable Bytes stdoutBase64,
      @Nullable Bytes stderrBase64,
      boolean stdoutTruncated,
      boolean stderrTruncated,
      List<Harvest.CollectedFile> files,
      boolean filesTruncated,
      List<Harvest.OmittedFile> filesOmitted,
      List<Limit> limitsHit,
      @Nullable Usage usage,
      @Nullable Isolation isolation,
      @Nullable Start start,
      Map<String, String> metadata,
      String tenant,
      String keyId,
      Instant createdAt,
      @Nullable Instant endedAt,
      boolean stored,
      @Nullable Failure error) {
    this(
        id,
        status,
        exitCode,
        signal,
        stdout,
        stderr,
        stdoutBase64,
        stderrBase64,
        stdoutTruncated,
        stderrTruncated,
        files,
        filesTruncated,
        filesOmitted,
        limitsHit,
        usage,
        isolation,
        start,
        metadata,
        tenant,
        keyId,
        createdAt,
        endedAt,
        stored,
        error,
        List.of(),
        false,
        null,
        null,
        null,
        List.of(),
        null,
        null,
        null,
        null,
        null);
  }

  RunResult with(JsonNode signed) {
    return new RunResult(
        id,
        status,
        exitCode,
        signal,
        stdout,
        stderr,
        stdoutBase64,
        stderrBase64,
        stdoutTruncated,
        stderrTruncated,
        files,
        filesTruncated,
        filesOmitted,
        limitsHit,
        usage,
        isolation,
        start,
        metadata,
        tenant,
        keyId,
        createdAt,
        endedAt,
        stored,
        error,
        denied,
        deniedTruncated,
        template,
        templateDigest,
        compile,
        cases,
        trace,
        anomaly,
        signed,
        limits,
        phases);
  }

  /** What is known of a run from its acceptance on. */
  record Header(
      String id,
      String tenant,
      String keyId,
      Instant createdAt,
      Map<String, String> metadata,
      boolean stored) {
    RunResult withoutResult(Status status, @Nullable Instant endedAt, @Nullable Failure error) {
      return new RunResult(
          id, status, null, null, null, null, null, null, false, false, List.of(), false, List.of(),
          List.of(), null, null, null, metadata, tenant, keyId, createdAt, endedAt, stored, error);
    }
  }

  /** A refusal, as a record keeps it. */
  public record Failure(ErrorCode code, String detail) {
    static Failure of(Refusal refusal) {
      return new Failure(refusal.code(), refusal.getMessage());
    }
  }

  Header header() {
    return new Header(id, tenant, keyId, createdAt, metadata, stored);
  }

  /** Without its output, its files or their names. */
  RunResult summary() {
    return summary(metadata);
  }

  RunResult summary(Map<String, String> labels) {
    return new RunResult(
        id,
        status,
        exitCode,
        signal,
        null,
        null,
        null,
        null,
        stdoutTruncated,
        stderrTruncated,
        List.of(),
        filesTruncated,
        List.of(),
        limitsHit,
        usage,
        isolation,
        start,
        labels,
        tenant,
        keyId,
        createdAt,
        endedAt,
        stored,
        error,
        denied,
        deniedTruncated,
        template,
        templateDigest,
        compile == null ? null : compile.withoutOutput(),
        List.of(),
        null,
        anomaly,
        null,
        limits,
        phases);
  }

  /** How the program ended, or why it has not. */
  public enum Status implements Word {
    EXITED,
    SIGNALLED,
    TIMED_OUT,
    OUT_OF_MEMORY,
    CANCELLED,
    QUEUED,
    RUNNING,
    /** It was accepted, but its program never started. */
    REJECTED,
    /** Its VM or its daemon died. The program may have run, in part or whole. */
    LOST,
    COMPILE_FAILED,
    /** For an anomaly. */
    KILLED
  }

  /** The last two are null when the guest stopped answering, and so never reported them. */
  public record Usage(long wallMs, @Nullable Long cpuMs, @Nullable Long peakMemoryBytes) {}

  /** About how much memory this and its run's raw output take. */
  public long weight() {
    return 1024
        + (trace == null ? 0 : trace.weight())
        + (receipt == null ? 0 : receipt.path("payload").asText().length())
        + (compile == null ? 0 : compile.weight())
        + cases.stream().mapToLong(StepResult::weight).sum()
        + 3L * (requireNonNullElse(stdout, "").length() + requireNonNullElse(stderr, "").length())
        + files.stream().mapToLong(file -> file.size() + file.path().length() + 100).sum()
        + denied.stream()
            .mapToLong(denial -> denial.target().length() + denial.reason().length() + 100)
            .sum()
        + filesOmitted.stream().mapToLong(file -> file.path().length() + 100).sum()
        + metadata.entrySet().stream()
            .mapToLong(entry -> entry.getKey().length() + entry.getValue().length() + 100)
            .sum();
  }
}
