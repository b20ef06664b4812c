package dev.portfire.sandbox;

import dev.portfire.pool.Start;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox's state, with what belongs to it. Times are in milliseconds since the epoch.
 *
 * @param dueAt when it times out, is deleted, or is forgotten
 * @param ttlLeftMs while it is paused
 */
record Phase(
    SandboxInfo.SandboxState state,
    SandboxInfo.@Nullable StateReason reason,
    @Nullable String notice,
    Start start,
    long since,
    long dueAt,
    long ttlLeftMs,
    @Nullable String vmId,
    @Nullable Saved saved) {
  private static final Duration REMEMBERED = Duration.ofDays(1);

  /** Its owner did not ask for that pause. */
  private static final Duration KEPT_ON_ITS_WAY = Duration.ofDays(7);

  /** Until a first VM is there, it has not lived. */
  static Phase unborn(long now) {
    return new Phase(
        SandboxInfo.SandboxState.DEAD,
        SandboxInfo.StateReason.LOST,
        null,
        Start.BOOTED,
        now,
        now,
        0,
        null,
        null);
  }

  static Phase running(Presence presence, long now, long dueAt) {
    return new Phase(
        SandboxInfo.SandboxState.RUNNING,
        null,
        presence.arrival().notice(),
        presence.arrival().start(),
        now,
        dueAt,
        0,
        presence.vmId(),
        null);
  }

  /** One whose time was up gets all of it again. */
  Phase paused(SandboxInfo.StateReason why, Saved image, Lifespan lifespan, long now) {
    return new Phase(
        SandboxInfo.SandboxState.PAUSED,
        why,
        null,
        start,
        now,
        now + keptMs(why, lifespan),
        dueAt > now ? dueAt - now : lifespan.ttlMs(),
        null,
        image);
  }

  private static long keptMs(SandboxInfo.@Nullable StateReason why, Lifespan lifespan) {
    return Math.max(
        lifespan.keepPausedMs(),
        why == SandboxInfo.StateReason.DRAINED ? KEPT_ON_ITS_WAY.toMillis() : 0);
  }

  Phase dead(SandboxInfo.StateReason why, @Nullable String remark, long now) {
    return new Phase(
        SandboxInfo.SandboxState.DEAD,
        why,
        remark,
        start,
        now,
        now + REMEMBERED.toMillis(),
        0,
        null,
        null);
  }

  /**
   * @param renewed whether the time to live begins again
   */
  Phase under(Lifespan lifespan, boolean renewed, long now) {
    return saved != null
        ? new Phase(
            state,
            reason,
            notice,
            start,
            since,
            since + keptMs(reason, lifespan),
            renewed ? lifespan.ttlMs() : ttlLeftMs,
            vmId,
            saved)
        : new Phase(
            state,
            reason,
            notice,
            start,
            since,
            renewed ? now + lifespan.ttlMs() : dueAt,
            0,
            vmId,
            null);
  }
}
