package dev.portfire.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.portfire.model.Bytes;
import dev.portfire.model.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a compiler, or one case, did. Its fields mean what they do in a run's result. */
@Schema
public record StepResult(
    RunResult.Status status,
    @Nullable Integer exitCode,
    @Nullable Integer signal,
    @Nullable String stdout,
    @Nullable String stderr,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Bytes stdoutBase64,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Bytes stderrBase64,
    boolean stdoutTruncated,
    boolean stderrTruncated,
    List<Limit> limitsHit,
    RunResult.Usage usage) {

  static StepResult of(Verdict verdict, Capture.Rendering stdout, Capture.Rendering stderr) {
    return new StepResult(
        verdict.status(),
        verdict.exitCode(),
        verdict.signal(),
        stdout.text(),
        stderr.text(),
        stdout.exact(),
        stderr.exact(),
        stdout.truncated(),
        stderr.truncated(),
        Arrays.stream(Limit.values())
            .filter(
                limit ->
                    verdict.limitsHit().contains(limit)
                        || (limit == Limit.OUTPUT_BYTES
                            && (stdout.truncated() || stderr.truncated())))
            .toList(),
        verdict.usage());
  }

  boolean succeeded() {
    return Objects.equals(exitCode, 0);
  }

  StepResult withoutOutput() {
    return new StepResult(
        status,
        exitCode,
        signal,
        null,
        null,
        null,
        null,
        stdoutTruncated,
        stderrTruncated,
        limitsHit,
        usage);
  }

  /** About how much memory it takes. */
  long weight() {
    return 512
        + 3L
            * (Objects.requireNonNullElse(stdout, "").length()
                + Objects.requireNonNullElse(stderr, "").length());
  }
}
