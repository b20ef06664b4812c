package dev.portfire.sandbox;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestError;
import dev.portfire.channel.Violation;
import dev.portfire.gate.Passage;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Watchdog;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One call's time in a guest. It is made in the sandbox's turn, and outlasts that. */
final class Use implements Closeable {
  private static final String UNSURE = ", and may have taken effect";

  private final Uses uses;
  private final Life life;
  private final Presence presence;
  private final String keyId;
  private final Undo count = new Undo();
  private final Set<Closeable> streams = ConcurrentHashMap.newKeySet();
  private volatile @Nullable Refusal cut;
  private Agent agent;

  Use(Uses uses, Life life, Presence presence, String keyId, CompletableFuture<?> hungUp) {
    this.uses = uses;
    this.life = life;
    this.presence = presence;
    this.keyId = keyId;
    agent = presence.agent();
    count.own(life.beginUse());
    var _ =
        hungUp.thenRunAsync(
            () -> cut(new Refusal(ErrorCode.INTERRUPTED, "the client hung up")),
            Thread::startVirtualThread);
  }

  Agent agent() {
    return agent;
  }

  SandboxRow row() {
    return life.row();
  }

  boolean isCurrent() {
    return presence.equals(life.presence()) && (presence.isConnected() || uses.lives().isServing());
  }

  void expectProcess() {
    presence.expectProcess();
  }

  /** What is frozen for an anomaly is evidence. */
  void requireThawed() {
    if (presence.isFrozenForAnomaly()) {
      throw new Refusal(
          ErrorCode.SANDBOX_FROZEN,
          "the sandbox is frozen for an anomaly, and can only be read until its approval is"
              + " answered");
    }
  }

  Presence presence() {
    return presence;
  }

  Passage passage() {
    return presence.passage();
  }

  boolean allowsRoot() {
    return row().blueprint().root() && uses.grants().allowsRoot(row().tenant());
  }

  /** For work that goes on after the call. */
  Use another() {
    try (var _ = life.turn()) {
      var other = new Use(uses, life, presence, keyId, new CompletableFuture<>());
      other.agent = agent;
      return other;
    }
  }

  void note(String action, Map<String, String> detail) {
    uses.audit().note(row().event(keyId, action, detail));
  }

  /** It is closed when the call ends, however that is. */
  <T extends Closeable> T own(T stream) {
    streams.add(stream);
    if (cut != null) {
      Undo.quietly(stream);
    }
    return stream;
  }

  ChannelStream own(ChannelStream stream) {
    own((Closeable) stream::reset);
    return stream;
  }

  private void cut(Refusal why) {
    cut = why;
    streams.forEach(Undo::quietly);
  }

  /** For what the agent answers by itself. If it does not, it is stuck, and loses its channel. */
  Watchdog promptly(String what) {
    return agent.channel().within(uses.patience().answer(), what);
  }

  /** For work in the guest. Only this call ends if that takes too long. */
  Watchdog inTime() {
    Duration limit = uses.patience().transfer();
    return new Watchdog(
        limit,
        () ->
            cut(
                new Refusal(
                    ErrorCode.INTERRUPTED,
                    "the guest took over " + limit.toSeconds() + " s, and may have done a part")));
  }

  <T> T attempt(Uses.Work<T> work) {
    try {
      return work.run(this);
    } catch (IOException e) {
      reconnect(e);
      throw interrupted("a snapshot or a lost channel" + UNSURE);
    }
  }

  private static Refusal interrupted(String cause) {
    return new Refusal(ErrorCode.INTERRUPTED, "the call was cut short by " + cause);
  }

  /**
   * Returns only if the failure was the channel's, and the same VM has a new one. Otherwise it
   * throws the reason.
   */
  void reconnect(IOException failure) {
    reconnect(failure, UNSURE);
  }

  /**
   * @param aftermath ends the sentence that says what cut the call short
   */
  void reconnect(IOException failure, String aftermath) {
    Refusal own = cut;
    if (own != null) {
      throw own;
    }
    if (failure instanceof GuestError error) {
      throw Errnos.refusal(error, "use", "the sandbox");
    }
    if (failure instanceof Violation) {
      presence.distrust();
      agent.close();
    }
    if (agent.channel().isOpen()) {
      throw interrupted(Text.cause(failure) + aftermath);
    }
    try (var _ = life.turn()) {
      if (!uses.lives().isActive(life) && row().is(SandboxInfo.SandboxState.RUNNING)) {
        throw interrupted("a move to another host, or the loss of this one" + aftermath);
      }
      if (row().is(SandboxInfo.SandboxState.PAUSED)) {
        throw interrupted("a pause" + aftermath);
      }
      if (!life.running().equals(presence)) {
        throw interrupted("a pause or a reset" + UNSURE);
      }
      agent = uses.transitions().reach(life).agent();
    } catch (Refusal refusal) {
      throw refusal.code().isRetryable()
          ? new Refusal(ErrorCode.INTERRUPTED, refusal.getMessage(), refusal)
          : refusal;
    }
  }

  @Override
  public void close() {
    streams.forEach(Undo::quietly);
    count.close();
  }
}
