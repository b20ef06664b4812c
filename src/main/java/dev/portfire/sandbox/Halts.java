package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Ends many sandboxes at once: a tenant's, or a key's. */
public final class Halts {
  /** A fork that was under way in one round has copies for the next. */
  private static final int MAX_ROUNDS = 5;

  private final Wards wards;
  private final Lives lives;
  private final Transitions transitions;
  private final Volumes volumes;
  private final Snapshots snapshots;
  private volatile Consumer<String> onHalt = _ -> {};

  Halts(Wards wards, Lives lives, Transitions transitions, Volumes volumes, Snapshots snapshots) {
    this.wards = wards;
    this.lives = lives;
    this.transitions = transitions;
    this.volumes = volumes;
    this.snapshots = snapshots;
  }

  /** The listener ends the tenant's runs. */
  public void onHalt(Consumer<String> listener) {
    onHalt = listener;
  }

  public SandboxInfo.Halted halt(Caller caller, SandboxRequest.HaltRequest request) {
    caller.require(Scope.RUN);
    String tenant = wards.tenants().visible(caller, request.name()).name();
    onHalt.accept(tenant);
    long count = endAll(tenant, caller.keyId(), Fields.isTrue(request.paused()));
    wards
        .audit()
        .note(
            caller.did("tenant.halted", tenant, tenant, Map.of("sandboxes", Long.toString(count))));
    return new SandboxInfo.Halted(tenant, count);
  }

  /** Those that it made, and that are running. */
  public void endThoseOfKey(String keyId) {
    endRunning(row -> row.keyId().equals(keyId), Transitions.NO_KEY);
    wards.custody().endElsewhere(Custody.Whose.KEY_ID, keyId);
  }

  /** All that a deleted tenant had here. */
  public void forget(String tenant) {
    endAll(tenant, Transitions.NO_KEY, true);
    snapshots.forget(tenant);
    volumes.forget(tenant);
  }

  private long endAll(String tenant, String keyId, boolean pausedToo) {
    long count =
        endRunning(row -> row.tenant().equals(tenant), keyId)
            + wards.custody().endElsewhere(Custody.Whose.TENANT, tenant);
    return !pausedToo
        ? count
        : count
            + wards.registry().paused(tenant, null).stream()
                .flatMap(id -> lives.find(id).stream())
                .filter(life -> end(life, keyId, true))
                .count();
  }

  private long endRunning(Predicate<SandboxRow> which, String keyId) {
    long count = 0;
    for (int round = 0; round < MAX_ROUNDS; round++) {
      List<CompletableFuture<Boolean>> ends =
          lives.active().stream()
              .filter(life -> which.test(life.row()))
              .map(
                  life ->
                      CompletableFuture.supplyAsync(
                          () -> end(life, keyId, false), Thread::startVirtualThread))
              .toList();
      try {
        count += ends.stream().filter(CompletableFuture::join).count();
      } catch (CompletionException e) {
        throw Refusal.from(requireNonNullElse(e.getCause(), e));
      }
    }
    return count;
  }

  /** At another host's word. It returns at once, and spares those that come later. */
  void obey(Predicate<SandboxRow> which) {
    Set<Life> doomed = ConcurrentHashMap.newKeySet();
    Supplier<List<Life>> more =
        () ->
            lives.active().stream()
                .filter(life -> which.test(life.row()) && doomed.add(life))
                .toList();
    // One that runs may be being forked. Its copies are known once its turn can be had, and until
    // it
    // has ended the halt is not answered.
    Runnable endCopies = () -> more.get().forEach(copy -> endSoon(copy, () -> {}));
    more.get().forEach(life -> endSoon(life, life.presence() == null ? () -> {} : endCopies));
  }

  private void endSoon(Life life, Runnable first) {
    Thread.startVirtualThread(
        () ->
            Undo.quietly(
                () -> {
                  try (var _ = life.nextTurn()) {
                    if (life.presence() != null) {
                      first.run();
                    }
                    var _ = endInTurn(life, Transitions.NO_KEY, false);
                  }
                }));
  }

  boolean end(Life life, String keyId, boolean evenIfPaused) {
    try (var _ = life.nextTurn()) {
      return endInTurn(life, keyId, evenIfPaused);
    }
  }

  private boolean endInTurn(Life life, String keyId, boolean evenIfPaused) {
    if (evenIfPaused) {
      lives.locate(life);
    }
    boolean ends =
        life.presence() != null
            || life.row().movesByItself()
            || (evenIfPaused && life.row().is(SandboxInfo.SandboxState.PAUSED));
    if (ends) {
      transitions.end(life, keyId, SandboxInfo.StateReason.REQUESTED, null);
    }
    return ends;
  }
}
