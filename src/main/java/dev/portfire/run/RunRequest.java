package dev.portfire.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.gate.Gate;
import dev.portfire.gate.Network;
import dev.portfire.model.Bytes;
import dev.portfire.model.Limit;
import dev.portfire.profile.PathRules;
import dev.portfire.watch.Watch;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request as it was sent. Every field may be missing; {@link Plan} checks it. */
@Schema(
    additionalProperties = Schema.False.class,
    description = "Give one of code, code_base64 and command, unless the template has a CMD.")
public record RunRequest(
    @Schema(description = "One that GET /v1/languages lists. By default the template's first.")
        @Nullable String language,
    @Schema(description = "The program's source.") @Nullable String code,
    @Nullable Bytes codeBase64,
    @Schema(description = "An argument list to run in place of code.")
        @Nullable List<String> command,
    @Schema(description = "NAME, NAME:TAG or NAME@DIGEST. By default the language's.")
        @Nullable String template,
    @Nullable List<String> args,
    @Nullable String stdin,
    @Nullable Bytes stdinBase64,
    @Schema(description = "Keeps stdin open for POST /v1/runs/{id}/stdin.")
        @Nullable Boolean stdinOpen,
    @Nullable Map<String, String> env,
    @Nullable List<InputFile> files,
    @Schema(description = "Patterns for the files to return.") @Nullable List<String> collect,
    @Schema(description = "Returned unchanged.") @Nullable Map<String, String> metadata,
    @Nullable RequestedLimits limits,
    @Schema(
            description =
                "A level of isolation, or strongest. If the host lacks that level, it gets the next"
                    + " stronger.")
        @Nullable String isolation,
    @Schema(description = "Replies at once, and keeps the result to be fetched.")
        @Nullable Boolean async,
    @Schema(description = "Keeps the request and the output. An async run always does.")
        @Nullable Boolean store,
    @Schema(description = "A stored policy. The next four can only narrow it.")
        @Nullable String policy,
    @Nullable Network network,
    @Schema(description = "Each becomes a variable of its name.") @Nullable List<String> secrets,
    @Nullable List<String> tools,
    @Schema(description = "Waits for a human's approval before it starts.")
        @Nullable Boolean approval,
    @Schema(description = "How long it may wait for approvals, in all.")
        @Nullable Long approvalWaitMs,
    @Schema(description = "Wall time for the compiler, apart from the program's.")
        @Nullable Long compileTimeoutMs,
    @Schema(description = "Runs the program once for each.") @Nullable List<RequestedCase> cases,
    @Schema(description = "Starts no case after one that did not exit with 0.")
        @Nullable Boolean stopOnFailure,
    @Nullable WasmOptions wasm,
    @Schema(description = Watch.PROFILE, implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode profile,
    @Nullable PathRules paths,
    @Schema(description = Watch.MODULES) @Nullable List<String> modules,
    @Nullable Boolean restrictBuiltins,
    @Nullable Boolean trace,
    @Schema(description = Watch.ON_ANOMALY) @Nullable String onAnomaly,
    Watch.@Nullable Deterministic deterministic,
    @Nullable Boolean receipt,
    @Schema(
            description =
                "Lets a fleet start an async run again, up to twice, if its host or its VM is"
                    + " lost.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable Boolean retryable) {
  /** It is never run twice. */
  public RunRequest(
      @Nullable String language,
      @Nullable String code,
      @Nullable Bytes codeBase64,
      @Nullable List<String> command,
      @Nullable String template,
      @Nullable List<String> args,
      @Nullable String stdin,
      @Nullable Bytes stdinBase64,
      @Nullable Boolean stdinOpen,
      @Nullable Map<String, String> env,
      @Nullable List<InputFile> files,
      @Nullable List<String> collect,
      @Nullable Map<String, String> metadata,
      @Nullable RequestedLimits limits,
      @Nullable String isolation,
      @Nullable Boolean async,
      @Nullable Boolean store,
      @Nullable String policy,
      @Nullable Network network,
      @Nullable List<String> secrets,
      @Nullable List<String> tools,
      @Nullable Boolean approval,
      @Nullable Long approvalWaitMs,
      @Nullable Long compileTimeoutMs,
      @Nullable List<RequestedCase> cases,
      @Nullable Boolean stopOnFailure,
      @Nullable WasmOptions wasm,
      @Nullable JsonNode profile,
      @Nullable PathRules paths,
      @Nullable List<String> modules,
      @Nullable Boolean restrictBuiltins,
      @Nullable Boolean trace,
      @Nullable String onAnomaly,
      Watch.@Nullable Deterministic deterministic,
      @Nullable Boolean receipt) {
    this(
        language,
        code,
        codeBase64,
        command,
        template,
        args,
        stdin,
        stdinBase64,
        stdinOpen,
        env,
        files,
        collect,
        metadata,
        limits,
        isolation,
        async,
        store,
        policy,
        network,
        secrets,
        tools,
        approval,
        approvalWaitMs,
        compileTimeoutMs,
        cases,
        stopOnFailure,
        wasm,
        profile,
        paths,
        modules,
        restrictBuiltins,
        trace,
        onAnomaly,
        deterministic,
        receipt,
        null);
  }

  boolean mayRunAgain() {
    return Objects.equals(retryable, true);
  }

  /** A request that asks nothing of the gate. */
  public RunRequest(
      @Nullable String language,
      @Nullable String code,
      @Nullable Bytes codeBase64,
      @Nullable List<String> command,
      @Nullable String template,
      @Nullable List<String> args,
      @Nullable String stdin,
      @Nullable Bytes stdinBase64,
      @Nullable Boolean stdinOpen,
      @Nullable Map<String, String> env,
      @Nullable List<InputFile> files,
      @Nullable List<String> collect,
      @Nullable Map<String, String> metadata,
      @Nullable RequestedLimits limits,
      @Nullable String isolation,
      @Nullable Boolean async,
      @Nullable Boolean store) {
    this(
        language,
        code,
        codeBase64,
        command,
        template,
        args,
        stdin,
        stdinBase64,
        stdinOpen,
        env,
        files,
        collect,
        metadata,
        limits,
        isolation,
        async,
        store,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        null);
  }

  Gate.Wishes wishes() {
    return new Gate.Wishes(
        policy,
        network,
        secrets,
        tools,
        approval,
        approvalWaitMs,
        new Watch(
                profile,
                paths,
                modules,
                restrictBuiltins,
                trace,
                onAnomaly,
                deterministic,
                receipt,
                null)
            .ifAny(),
        null);
  }

  public boolean inBackground() {
    return Objects.equals(async, true);
  }

  /** The most that a request may take on the wire. */
  public static final int MAX_BYTES = 64 << 20;

  /** One try of the program. It has the run's arguments and limits unless it says otherwise. */
  @Schema(additionalProperties = Schema.False.class)
  public record RequestedCase(
      @Nullable String stdin,
      @Nullable Bytes stdinBase64,
      @Nullable List<String> args,
      @Nullable RequestedLimits limits) {}

  /** A file for the working directory. */
  @Schema(additionalProperties = Schema.False.class, requiredProperties = "path")
  public record InputFile(
      @Nullable String path,
      @Nullable String content,
      @Nullable Bytes contentBase64,
      @Nullable Boolean executable) {}

  /** Limits, where they differ from the operator's defaults. */
  @Schema(additionalProperties = Schema.False.class)
  public record RequestedLimits(
      @Schema(description = "Wall time.") @Nullable Long timeoutMs,
      @Schema(description = "User plus system time, over all the program's processes.")
          @Nullable Long cpuMs,
      @Schema(description = "Includes its files.") @Nullable Long memoryMib,
      @Schema(description = "100 is one core.") @Nullable Long cpuPercent,
      @Schema(description = "Shared by the working directory, /tmp and /dev/shm.")
          @Nullable Long tmpMib,
      @Schema(description = "Processes and threads.") @Nullable Long processes,
      @Schema(description = "For each stream. The excess is dropped.") @Nullable Long outputBytes) {

    @Nullable Long of(Limit limit) {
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
}
