package dev.portfire.sandbox;

import dev.portfire.gate.Denial;
import dev.portfire.gate.Network;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Shape;
import dev.portfire.model.Word;
import dev.portfire.pool.Fitting;
import dev.portfire.pool.Start;
import dev.portfire.watch.Anomaly;
import dev.portfire.watch.Trace;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Where a sandbox stands. */
@Schema
public record SandboxInfo(
    String id,
    String tenant,
    String keyId,
    SandboxState state,
    @Schema(description = "Why it is paused or dead.") @Nullable StateReason reason,
    @Schema(description = "What a person should know of its last change.") @Nullable String notice,
    String template,
    String templateDigest,
    Isolation isolation,
    @Schema(description = "Where its present or last VM came from.") Start start,
    SandboxLimits limits,
    boolean root,
    List<SandboxRequest.VolumeMount> volumes,
    Map<String, String> metadata,
    Instant createdAt,
    Instant changedAt,
    @Schema(description = "When its time is up or, if it is paused, when it is deleted.")
        @Nullable Instant expiresAt,
    long ttlMs,
    long idleMs,
    OnTimeout onTimeout,
    boolean autoResume,
    long keepPausedMs,
    @Schema(description = "What it takes of the disk while it is paused.") long storedBytes,
    @Nullable String policy,
    @Nullable Network network,
    @Schema(
            description =
                "What the gate or its profile has refused, each once, up to 100. Empty in a list.")
        List<Denial> denied,
    @Schema(description = "Since its VM, or the daemon, started. Null in a list.")
        @Nullable Trace trace,
    @Schema(description = "Null in a list.") @Nullable Anomaly anomaly,
    boolean sudo) {

  /** Without sudo. */
  public SandboxInfo(
      String id,
      String tenant,
      String keyId,
      SandboxState state,
      @Nullable StateReason reason,
      @Nullable String notice,
      String template,
      String templateDigest,
      Isolation isolation,
      Start start,
      SandboxLimits limits,
      boolean root,
      List<SandboxRequest.VolumeMount> volumes,
      Map<String, String> metadata,
      Instant createdAt,
      Instant changedAt,
      @Nullable Instant expiresAt,
      long ttlMs,
      long idleMs,
      OnTimeout onTimeout,
      boolean autoResume,
      long keepPausedMs,
      long storedBytes,
      @Nullable String policy,
      @Nullable Network network,
      List<Denial> denied,
      @Nullable Trace trace,
      @Nullable Anomaly anomaly) {
    this(
        id,
        tenant,
        keyId,
        state,
        reason,
        notice,
        template,
        templateDigest,
        isolation,
        start,
        limits,
        root,
        volumes,
        metadata,
        createdAt,
        changedAt,
        expiresAt,
        ttlMs,
        idleMs,
        onTimeout,
        autoResume,
        keepPausedMs,
        storedBytes,
        policy,
        network,
        denied,
        trace,
        anomaly,
        false);
  }

  /** The last is final. */
  public enum SandboxState implements Word {
    RUNNING,
    PAUSED,
    DEAD
  }

  /** Why a sandbox stopped running. */
  public enum StateReason implements Word {
    REQUESTED,
    EXPIRED,
    IDLE,
    /** Its VM or its host died. */
    LOST,
    ANOMALY,
    /** Its host is being drained. It resumes by itself on another. */
    DRAINED
  }

  /** What happens when its time to live, or its idle time, is up. */
  public enum OnTimeout implements Word {
    KILL,
    PAUSE
  }

  /** A value for every limit. */
  public record SandboxLimits(
      long memoryMib,
      long cpuPercent,
      long processes,
      long diskMib,
      long diskMibPerSecond,
      long diskOpsPerSecond,
      long timeoutMs,
      long outputBytes) {
    Limits asLimits() {
      return new Limits(
          timeoutMs, 0, memoryMib, cpuPercent, Limit.TMP_MIB.floor(), processes, outputBytes);
    }

    Fitting fitting() {
      return new Fitting(asLimits(), diskMib << 20, diskMibPerSecond << 20, diskOpsPerSecond);
    }

    Shape shape() {
      return Shape.of(asLimits());
    }
  }

  /** Sandboxes. Those that are listed come newest first. */
  @Schema
  public record SandboxList(List<SandboxInfo> sandboxes, @Nullable String nextCursor) {}

  /** What a sandbox uses now, by its guest's own account. */
  @Schema
  public record SandboxUsage(
      long cpuMs,
      long memoryBytes,
      @Schema(description = "The part of that which holds files.") long cacheBytes,
      long diskBytes,
      long freeDiskBytes) {}

  /** How many sandboxes were killed. */
  @Schema
  public record Halted(String tenant, long sandboxes) {}

  /** How many stored things the new key guards. */
  @Schema
  public record StorageKeyRotation(long rewrapped) {}
}
