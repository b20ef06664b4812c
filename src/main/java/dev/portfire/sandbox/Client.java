package dev.portfire.sandbox;

import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/**
 * Whoever makes a call into a sandbox.
 *
 * @param hungUp is done when it has gone away
 */
public record Client(Caller caller, ByteBudget.Share memory, CompletableFuture<?> hungUp) {
  /** Takes a call's events as they happen, at its own pace. */
  public interface Events<E> {
    void send(E event) throws IOException;
  }
}
