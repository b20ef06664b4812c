package dev.portfire.sandbox;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.gate.Gate;
import dev.portfire.gate.Network;
import dev.portfire.profile.PathRules;
import dev.portfire.watch.Watch;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A new sandbox. Every field may be missing. */
@Schema(additionalProperties = Schema.False.class)
public record SandboxRequest(
    @Schema(defaultValue = "base") @Nullable String template,
    @Schema(description = "A snapshot's name or id, in place of a template.")
        @Nullable String snapshot,
    @Schema(description = "For every process.") @Nullable Map<String, String> env,
    @Nullable Map<String, String> metadata,
    @Nullable RequestedSandboxLimits limits,
    @Schema(description = "Lets calls name the user root. The tenant's grant must allow it.")
        @Nullable Boolean root,
    @Nullable List<VolumeMount> volumes,
    @Schema(description = "Its time to live; 15 minutes by default.") @Nullable Long ttlMs,
    @Schema(description = "How long it may go without a call; 0, the default, is no limit.")
        @Nullable Long idleMs,
    @Schema(description = "kill or pause.", defaultValue = "kill") @Nullable String onTimeout,
    @Schema(description = "A call on it, or a visit to a port, resumes it.")
        @Nullable Boolean autoResume,
    @Schema(description = "How long it is kept once it is paused.") @Nullable Long keepPausedMs,
    @Schema(
            description =
                "A level of isolation, or strongest. If the host lacks that level, it gets the next"
                    + " stronger.")
        @Nullable String isolation,
    @Schema(description = "A stored policy. The next four can only narrow it.")
        @Nullable String policy,
    @Nullable Network network,
    @Nullable List<String> secrets,
    @Nullable List<String> tools,
    @Schema(description = "Each process waits for a human's approval before it starts.")
        @Nullable Boolean approval,
    @Nullable Long approvalWaitMs,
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
    @Schema(description = "With root, and its users may become root by themselves.")
        @Nullable Boolean sudo) {

  /** Without sudo. */
  public SandboxRequest(
      @Nullable String template,
      @Nullable String snapshot,
      @Nullable Map<String, String> env,
      @Nullable Map<String, String> metadata,
      @Nullable RequestedSandboxLimits limits,
      @Nullable Boolean root,
      @Nullable List<VolumeMount> volumes,
      @Nullable Long ttlMs,
      @Nullable Long idleMs,
      @Nullable String onTimeout,
      @Nullable Boolean autoResume,
      @Nullable Long keepPausedMs,
      @Nullable String isolation,
      @Nullable String policy,
      @Nullable Network network,
      @Nullable List<String> secrets,
      @Nullable List<String> tools,
      @Nullable Boolean approval,
      @Nullable Long approvalWaitMs,
      @Nullable JsonNode profile,
      @Nullable PathRules paths,
      @Nullable List<String> modules,
      @Nullable Boolean restrictBuiltins,
      @Nullable Boolean trace,
      @Nullable String onAnomaly,
      Watch.@Nullable Deterministic deterministic,
      @Nullable Boolean receipt) {
    this(
        template,
        snapshot,
        env,
        metadata,
        limits,
        root,
        volumes,
        ttlMs,
        idleMs,
        onTimeout,
        autoResume,
        keepPausedMs,
        isolation,
        policy,
        network,
        secrets,
        tools,
        approval,
        approvalWaitMs,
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

  /** Limits, where they differ from the defaults. */
  @Schema(additionalProperties = Schema.False.class)
  public record RequestedSandboxLimits(
      @Nullable Long memoryMib,
      @Schema(description = "100 is one core.") @Nullable Long cpuPercent,
      @Schema(description = "Processes and threads.") @Nullable Long processes,
      @Schema(description = "For all that it writes, but for its volumes.") @Nullable Long diskMib,
      @Nullable Long diskMibPerSecond,
      @Nullable Long diskOpsPerSecond,
      @Schema(description = "The default for each foreground process.") @Nullable Long timeoutMs,
      @Schema(description = "The default for each stream of each foreground process.")
          @Nullable Long outputBytes) {
    static final RequestedSandboxLimits NONE =
        new RequestedSandboxLimits(null, null, null, null, null, null, null, null);
  }

  /** A volume, and where it appears. */
  @Schema(additionalProperties = Schema.False.class)
  public record VolumeMount(
      @Nullable String name, @Nullable String path, @Nullable Boolean readOnly) {}

  /** A change. What is left out keeps its value. */
  @Schema(additionalProperties = Schema.False.class)
  public record SandboxUpdate(
      @Nullable String id,
      @Schema(description = "From now.") @Nullable Long ttlMs,
      @Nullable Long idleMs,
      @Nullable String onTimeout,
      @Nullable Boolean autoResume,
      @Nullable Long keepPausedMs,
      @Nullable Map<String, String> metadata,
      @Schema(description = "Replaces its rules, and ends its connections.")
          @Nullable Network network) {
    public static SandboxUpdate ofTtl(@Nullable String id, @Nullable Long ttlMs) {
      return new SandboxUpdate(id, ttlMs, null, null, null, null, null, null);
    }
  }

  /** A pause. */
  @Schema(additionalProperties = Schema.False.class)
  public record PauseRequest(
      @Nullable String id,
      @Schema(description = "False keeps only its files.") @Nullable Boolean memory) {}

  /** The end of a pause. */
  @Schema(additionalProperties = Schema.False.class)
  public record ResumeRequest(
      @Nullable String id,
      @Schema(description = "What was left, by default.") @Nullable Long ttlMs,
      @Schema(description = "False boots it from its files.") @Nullable Boolean memory) {}

  /** A new start under the same id. */
  @Schema(additionalProperties = Schema.False.class)
  public record ResetRequest(
      @Nullable String id,
      @Schema(description = "The clean template by default.") @Nullable String snapshot) {}

  /** Copies of a running sandbox. */
  @Schema(additionalProperties = Schema.False.class)
  public record ForkRequest(
      @Nullable String id,
      @Schema(description = "From 1, the default, to 20.") @Nullable Long count,
      @Nullable Long ttlMs,
      @Schema(description = "The original's by default.") @Nullable Map<String, String> metadata) {}

  /** The end of all that a tenant has running. */
  @Schema(additionalProperties = Schema.False.class)
  public record HaltRequest(
      @Nullable String name,
      @Schema(description = "Also kills its paused sandboxes.") @Nullable Boolean paused) {}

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

  SandboxUpdate times() {
    return new SandboxUpdate(null, ttlMs, idleMs, onTimeout, autoResume, keepPausedMs, null, null);
  }
}
