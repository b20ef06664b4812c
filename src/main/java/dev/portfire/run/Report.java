package dev.portfire.run;

import org.jspecify.annotations.Nullable;

/**
 * A run that has ended, for those who observe. It has no output.
 *
 * @param traceparent the client's W3C trace context, unchecked
 */
public record Report(RunResult run, Timeline timeline, @Nullable String traceparent) {}
