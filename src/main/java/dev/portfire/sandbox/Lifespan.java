package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Word;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How long a sandbox lasts, and what ends it. */
record Lifespan(
    long ttlMs,
    long idleMs,
    SandboxInfo.OnTimeout onTimeout,
    boolean autoResume,
    long keepPausedMs) {
  private static final long LEAST_MS = 1000;

  /** It is kept paused for as long as the operator allows. */
  static final Lifespan USUAL =
      new Lifespan(
          Duration.ofMinutes(15).toMillis(), 0, SandboxInfo.OnTimeout.KILL, false, Long.MAX_VALUE);

  Lifespan changedBy(SandboxRequest.SandboxUpdate change, SandboxOptions options) {
    long longest = options.longestTtl().toMillis();
    return new Lifespan(
        SandboxOptions.within("ttl_ms", change.ttlMs(), ttlMs, LEAST_MS, longest),
        SandboxOptions.within("idle_ms", change.idleMs(), idleMs, 0, longest),
        change.onTimeout() == null
            ? onTimeout
            : Word.parse(SandboxInfo.OnTimeout.class, "on_timeout", change.onTimeout()),
        requireNonNullElse(change.autoResume(), autoResume),
        SandboxOptions.within(
            "keep_paused_ms",
            change.keepPausedMs(),
            keepPausedMs,
            LEAST_MS,
            options.keepPaused().toMillis()));
  }

  Lifespan withTtl(@Nullable Long asked, SandboxOptions options) {
    return changedBy(SandboxRequest.SandboxUpdate.ofTtl(null, asked), options);
  }
}
