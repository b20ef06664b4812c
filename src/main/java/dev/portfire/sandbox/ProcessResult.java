package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.channel.Exit;
import dev.portfire.channel.Jobs;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import dev.portfire.store.StoredJson;
import dev.portfire.watch.Statement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a process did. One in the background has only its pid and its status. */
@Schema
public record ProcessResult(
    int pid,
    ProcessStatus status,
    @Schema(description = "Null unless the status is exited.") @Nullable Integer exitCode,
    @Nullable Integer signal,
    @Nullable String stdout,
    @Nullable String stderr,
    @Schema(description = "The exact bytes, only when they are not UTF-8.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable Bytes stdoutBase64,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Bytes stderrBase64,
    boolean stdoutTruncated,
    boolean stderrTruncated,
    List<Limit> limitsHit,
    @Nullable ProcessUsage usage,
    @Schema(
            description = "A DSSE envelope, if its sandbox asks for them.",
            implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode receipt) {

  /** How it ended, if it has. */
  public enum ProcessStatus implements Word {
    RUNNING,
    EXITED,
    SIGNALLED,
    TIMED_OUT,
    OUT_OF_MEMORY
  }

  /** With its descendants, by the guest's own account. */
  public record ProcessUsage(long wallMs, long cpuMs, long peakMemoryBytes) {}

  /** A process that was started through the API. A very long command is cut. */
  public record ProcessInfo(
      int pid,
      boolean running,
      List<String> command,
      String user,
      String cwd,
      boolean pty,
      boolean background) {}

  /** Those that run, and the last that ended. */
  @Schema
  public record ProcessList(List<ProcessInfo> processes) {}

  /** One event of a process. It has the fields of its type. */
  @Schema
  public record ProcessEvent(
      @Schema(description = "started, stdout, stderr, gap or result.") String type,
      int pid,
      @Schema(description = "Where the data, or the gap, begins in its stream.")
          @JsonInclude(JsonInclude.Include.NON_NULL)
          @Nullable Long offset,
      @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Bytes dataBase64,
      @Schema(description = "The stream that has the gap.")
          @JsonInclude(JsonInclude.Include.NON_NULL)
          @Nullable String stream,
      @Schema(description = "How much is missing.") @JsonInclude(JsonInclude.Include.NON_NULL)
          @Nullable Long bytes,
      @Schema(description = "Without its output.") @JsonInclude(JsonInclude.Include.NON_NULL)
          @Nullable ProcessResult result) {}

  static ProcessResult running(int pid) {
    return new ProcessResult(
        pid,
        ProcessStatus.RUNNING,
        null,
        null,
        null,
        null,
        null,
        null,
        false,
        false,
        List.of(),
        null,
        null);
  }

  static ProcessResult of(int pid, Jobs.End end) {
    Exit exit = end.exit();
    ProcessStatus status =
        exit.signal() == 0
            ? ProcessStatus.EXITED
            : exit.findings().contains(Exit.Finding.KILLED_FOR_MEMORY)
                ? ProcessStatus.OUT_OF_MEMORY
                : exit.findings().contains(Exit.Finding.KILLED_AT_TIMEOUT)
                    ? ProcessStatus.TIMED_OUT
                    : ProcessStatus.SIGNALLED;
    List<Limit> hit =
        Stream.concat(
                exit.limitsHit().stream(),
                Stream.of(Limit.OUTPUT_BYTES)
                    .filter(_ -> end.stdoutTruncated() || end.stderrTruncated()))
            .sorted()
            .toList();
    return new ProcessResult(
        pid,
        status,
        exit.signal() == 0 ? exit.code() : null,
        exit.signal() == 0 ? null : exit.signal(),
        null,
        null,
        null,
        null,
        end.stdoutTruncated(),
        end.stderrTruncated(),
        hit,
        new ProcessUsage(exit.wall().toMillis(), exit.cpu().toMillis(), exit.peakMemoryBytes()),
        null);
  }

  /**
   * @param gaps the streams that lost a part on the way
   */
  ProcessResult with(byte[] out, byte[] err, Set<String> gaps) {
    return new ProcessResult(
        pid,
        status,
        exitCode,
        signal,
        new String(out, UTF_8),
        new String(err, UTF_8),
        unlessText(out),
        unlessText(err),
        stdoutTruncated || gaps.contains("stdout"),
        stderrTruncated || gaps.contains("stderr"),
        limitsHit,
        usage,
        null);
  }

  ProcessResult with(JsonNode signed) {
    return new ProcessResult(
        pid,
        status,
        exitCode,
        signal,
        stdout,
        stderr,
        stdoutBase64,
        stderrBase64,
        stdoutTruncated,
        stderrTruncated,
        limitsHit,
        usage,
        signed);
  }

  /** It says nothing of the files, or of the other processes, that the sandbox had. */
  Statement statement(SandboxRow sandbox, ProcessRequest request, Isolation isolation) {
    JsonNode tree = StoredJson.tree(this);
    return new Statement(tree)
        .saying(
            StoredJson.tree(
                Map.of("id", sandbox.id(), "tenant", sandbox.tenant(), "isolation", isolation)),
            "id",
            "tenant",
            "isolation")
        .saying(tree, "pid", "status", "exit_code", "signal")
        .input(
            "code",
            Digests.of(String.join("\0", request.words(sandbox.blueprint().traits().shell()))))
        .input("template", sandbox.blueprint().digest())
        .inputAsJson("request", StoredJson.tree(request))
        .output("stdout", stdout, stdoutBase64)
        .output("stderr", stderr, stderrBase64);
  }

  private static @Nullable Bytes unlessText(byte[] data) {
    return Text.decode(data, data.length).isPresent() ? null : Bytes.wrap(data);
  }
}
