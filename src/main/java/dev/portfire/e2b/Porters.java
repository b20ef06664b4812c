package dev.portfire.e2b;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.util.concurrent.Striped;
import dev.portfire.gate.Gate;
import dev.portfire.gate.Named;
import dev.portfire.run.Json;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.SandboxRequest;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.sandbox.Volumes;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds a way to a volume's files. The host never mounts one, so that is the sandbox that has it,
 * or a small one that is made for the purpose and ends when it is idle.
 */
final class Porters {
  /** In a porter's metadata. */
  static final String KEY = Notes.KEY + ".volume";

  private static final long IDLE_MS = 30_000;

  /** Where a volume is mounted. */
  record Way(SandboxInfo sandbox, String directory) {}

  private final Sandboxes sandboxes;
  private final Gate gate;
  private final Striped<Lock> turns = Striped.lazyWeakLock(1024);

  Porters(Sandboxes sandboxes, Gate gate) {
    this.sandboxes = sandboxes;
    this.gate = gate;
  }

  private <T> T inTurn(Caller caller, String nameOrId, Function<Volumes.Volume, T> work) {
    caller.require(Scope.RUN);
    Supplier<Volumes.Volume> now =
        () -> sandboxes.volumes().get(Storage.reader(caller), new Named(null, nameOrId));
    Lock turn = turns.get(now.get().id());
    turn.lock();
    try {
      return work.apply(now.get());
    } finally {
      turn.unlock();
    }
  }

  Way find(Caller caller, String id) {
    return inTurn(
        caller,
        id,
        volume -> {
          SandboxInfo sandbox =
              Stream.concat(Stream.ofNullable(volume.writer()), volume.readers().stream())
                  .findFirst()
                  .map(holder -> sandboxes.standing(caller, holder))
                  .orElseGet(() -> hire(caller, volume));
          return new Way(
              sandbox,
              sandbox.volumes().stream()
                  .filter(mount -> volume.name().equals(mount.name()))
                  .map(mount -> requireNonNull(mount.path()))
                  .findFirst()
                  .orElseThrow());
        });
  }

  private SandboxInfo hire(Caller caller, Volumes.Volume volume) {
    ObjectNode request =
        Call.object()
            .put("idle_ms", IDLE_MS)
            .put("ttl_ms", sandboxes.options().longestTtl().toMillis())
            .put("sudo", gate.grants().allowsRoot(caller.tenant()));
    request.putObject("metadata").put(KEY, volume.id());
    request.putObject("limits").put("memory_mib", 256).put("disk_mib", 64);
    request.putArray("volumes").addObject().put("name", volume.id()).put("path", "/volume");
    return sandboxes.create(caller, Json.read(request, SandboxRequest.class));
  }

  /** Makes way for a sandbox that wants the volume, or for its deletion. */
  void dismiss(Caller caller, String nameOrId) {
    var _ =
        inTurn(
            caller,
            nameOrId,
            volume ->
                Optional.ofNullable(volume.writer())
                    .filter(
                        writer -> sandboxes.standing(caller, writer).metadata().containsKey(KEY))
                    .map(porter -> sandboxes.kill(caller, porter)));
  }
}
