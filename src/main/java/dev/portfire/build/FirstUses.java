package dev.portfire.build;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;

/**
 * Builds a shipped template for whoever is the first to need it. All who come meanwhile wait too.
 */
final class FirstUses {
  private static final Logger LOG = Logger.getLogger(FirstUses.class.getName());
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(20);

  /** For so long, a failure is the answer to everyone. */
  private static final long REST_SECONDS = 60;

  private final Host host;
  private final BuildOptions options;
  private final Builds builds;
  private final Map<String, CompletableFuture<Boolean>> underWay = new ConcurrentHashMap<>();

  FirstUses(Host host, BuildOptions options, Builds builds) {
    this.host = host;
    this.options = options;
    this.builds = builds;
  }

  void supply(String name) {
    String failure = "its build failed. The daemon's log says why";
    try {
      var own = new CompletableFuture<Boolean>();
      CompletableFuture<Boolean> first = underWay.putIfAbsent(name, own);
      if (first == null) {
        Thread.startVirtualThread(() -> build(name, own));
      }
      if (Waits.get(first == null ? own : first, LONGEST_WAIT, "its build")) {
        return;
      }
    } catch (IOException e) {
      failure = Text.cause(e);
    }
    throw new Refusal(
        ErrorCode.VM_UNAVAILABLE, "the template " + name + " is not ready: " + failure);
  }

  private void build(String name, CompletableFuture<Boolean> done) {
    LOG.info("building the template " + name + " for its first use ...");
    try {
      builds.build(
          Order.of(Caller.ADMIN, BuildRequest.ofRecipe(name), host, options),
          new CompletableFuture<>(),
          _ -> {});
      LOG.info("building the template " + name + ": done");
      underWay.remove(name);
      done.complete(true);
    } catch (RuntimeException e) {
      LOG.warning("cannot build the template " + name + ": " + Refusal.from(e).getMessage());
      CompletableFuture.delayedExecutor(REST_SECONDS, TimeUnit.SECONDS)
          .execute(() -> underWay.remove(name));
      done.complete(false);
    }
  }
}
