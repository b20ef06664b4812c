package dev.portfire.sandbox;

import dev.portfire.audit.Audit;
import dev.portfire.gate.Grants;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets calls into running sandboxes, and says why one was cut short. */
record Uses(
    Lives lives,
    Transitions transitions,
    Supplier<Custody> custody,
    Grants grants,
    Audit audit,
    Patience patience) {
  /** What a call does in its guest. */
  interface Work<T> {
    T run(Use use) throws IOException;
  }

  Life find(Client client, @Nullable String id) {
    Life life = lives.find(client.caller(), Scope.RUN, id);
    approach(life);
    return life;
  }

  /**
   * In a fleet, a call that will wake it goes where it will wake, before the call has done
   * anything.
   */
  void approach(Life life) {
    SandboxRow row = life.row();
    try {
      if (row.movesByItself()) {
        transitions.turn(life).close();
      } else if (row.is(SandboxInfo.SandboxState.PAUSED) && row.lifespan().autoResume()) {
        custody.get().place(row, true);
      }
    } catch (Refusal refusal) {
      if (refusal.place() != null) { // else the call hears of it if it does need the VM
        throw refusal;
      }
    }
  }

  /** The caller closes it. */
  Use open(Life life, String keyId, CompletableFuture<?> hungUp) {
    try (var _ = transitions.turn(life)) {
      if (life.row().is(SandboxInfo.SandboxState.PAUSED) && life.row().lifespan().autoResume()) {
        transitions.resume(life, keyId, null, true);
      }
      Presence presence = transitions.reach(life);
      presence.allowSudo(life.row().blueprint().sudo() && grants.allowsRoot(life.row().tenant()));
      return new Use(this, life, presence, keyId, hungUp);
    }
  }

  <T> T run(Client client, @Nullable String id, Work<T> work) {
    try (Use use = open(find(client, id), client.caller().keyId(), client.hungUp())) {
      return use.attempt(work);
    }
  }
}
