package dev.portfire.sandbox;

import dev.portfire.audit.Audit;
import dev.portfire.gate.Grants;
import dev.portfire.model.Patience;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Lets calls into running sandboxes, and says why one was cut short. */
record Uses(Lives lives, Transitions transitions, Grants grants, Audit audit, Patience patience) {
  /** What a call does in its guest. */
  interface Work<T> {
    T run(Use use) throws IOException;
  }

  Life find(Client client, @Nullable String id) {
    return lives.find(client.caller(), Scope.RUN, id);
  }

  /** The caller closes it. */
  Use open(Life life, String keyId, CompletableFuture<?> hungUp) {
    try (var _ = life.turn()) {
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
