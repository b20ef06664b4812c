package dev.portfire.sandbox;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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
  private volatile boolean stopping;

  Lives(Registry registry) {
    this.registry = registry;
  }

  Life find(Caller caller, Scope scope, @Nullable String asked) {
    caller.require(scope);
    String id = Refusal.required("id", asked);
    return find(id)
        .filter(life -> caller.sees(life.row().tenant()))
        .orElseThrow(() -> Refusal.notFound("sandbox", id));
  }

  Optional<Life> find(String id) {
    return Optional.ofNullable(known.get(id)).or(() -> load(id));
  }

  /** Nobody can change a row without its life, and nobody gets a life but here. */
  private synchronized Optional<Life> load(String id) {
    return Optional.ofNullable(known.get(id)).or(() -> registry.find(id).map(this::add));
  }

  synchronized Life add(SandboxRow row) {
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
    if (stopping) {
      throw new Refusal(
          ErrorCode.VM_UNAVAILABLE,
          "the daemon is stopping. Its sandboxes go on, and the next daemon takes them over");
    }
  }

  boolean isServing() {
    return !stopping;
  }

  void stop() {
    stopping = true;
  }
}
