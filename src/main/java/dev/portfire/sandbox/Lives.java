package dev.portfire.sandbox;

import com.google.common.util.concurrent.Striped;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds sandboxes. Those that run are held in memory. Any other is there while somebody has it, so
 * there are never two of one.
 */
final class Lives {
  private final Registry registry;
  private final Map<String, Life> known =
      new com.google.common.collect.MapMaker().weakValues().makeMap();
  private final Set<Life> active = ConcurrentHashMap.newKeySet();
  private final Striped<Lock> loading = Striped.lock(64);
  private volatile boolean stopping;

  private final Supplier<Custody> custody;
  private volatile BooleanSupplier fenced = () -> false;

  Lives(Registry registry, Supplier<Custody> custody) {
    this.custody = custody;
    this.registry = registry;
  }

  Life find(Caller caller, Scope scope, @Nullable String asked) {
    caller.require(scope);
    String id = Refusal.required("id", asked);
    Life life =
        find(id)
            .filter(found -> caller.sees(found.row().tenant()))
            .orElseThrow(() -> Refusal.notFound("sandbox", id));
    locate(life);
    return life;
  }

  /** In a fleet, it refuses for one that runs on another host. */
  void locate(Life life) {
    // One that is being resumed here may meanwhile be ended by another host.
    if (!isActive(life) || (life.presence() == null && life.row().revision() > 0)) {
      custody.get().locate(life);
    }
  }

  boolean isActive(Life life) {
    return active.contains(life);
  }

  boolean isActive(String id) {
    Life life = known.get(id);
    return life != null && isActive(life);
  }

  /** While it is, no call is let in and no VM goes on. */
  void fenceWhen(BooleanSupplier condition) {
    fenced = condition;
  }

  Optional<Life> find(String id) {
    return Optional.ofNullable(known.get(id)).or(() -> load(id));
  }

  /** Nobody can change a row without its life, and nobody gets a life but here. */
  private Optional<Life> load(String id) {
    Lock turn = loading.get(id);
    turn.lock();
    try {
      return Optional.ofNullable(known.get(id)).or(() -> registry.find(id).map(this::add));
    } finally {
      turn.unlock();
    }
  }

  Life add(SandboxRow row) {
    var life = new Life(row);
    known.put(row.id(), life);
    return life;
  }

  /** In its turn, before it gets a VM. */
  void activate(Life life) {
    active.add(life);
    requireServing();
  }

  /** In its turn. Does nothing while it has a VM. */
  void rest(Life life) {
    if (life.presence() == null) {
      active.remove(life);
    }
  }

  /** Those that run, or are about to. */
  List<Life> active() {
    return List.copyOf(active);
  }

  void requireServing() {
    if (fenced.getAsBoolean()) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE,
          "this host has lost the database, and its sandboxes are stopped until that is back");
    }
    if (stopping) {
      throw new Refusal(
          ErrorCode.VM_UNAVAILABLE,
          "the daemon is stopping. Its sandboxes go on, and the next daemon takes them over");
    }
  }

  boolean isServing() {
    return !stopping && !fenced.getAsBoolean();
  }

  void stop() {
    stopping = true;
  }
}
