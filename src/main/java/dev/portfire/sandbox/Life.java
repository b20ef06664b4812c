package dev.portfire.sandbox;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** One sandbox in this daemon. Whoever changes it, or begins to use it, first takes its turn. */
final class Life {
  /** Calls that may be under way in one guest, which has room for so many streams. */
  static final int MAX_USES = 128;

  /** Past the longest that a pause or a resume of a large VM can take. */
  private static final Duration TURN_WAIT = Duration.ofMinutes(30);

  private final ReentrantLock lock = new ReentrantLock(true);

  /** Ordinary calls wait here, so that a kill waits for one of them at most. */
  private final ReentrantLock queue = new ReentrantLock(true);

  private final AtomicInteger uses = new AtomicInteger();
  private final AtomicBoolean tended = new AtomicBoolean();
  private volatile SandboxRow row;
  private volatile @Nullable Presence presence;
  private volatile long lastUsed = System.nanoTime();
  private volatile Deadline nextCheck = Deadline.in(Duration.ZERO);
  private int failedPauses;
  private SandboxInfo.@Nullable StateReason doom;

  Life(SandboxRow row) {
    this.row = row;
  }

  String id() {
    return row.id();
  }

  SandboxRow row() {
    return row;
  }

  @Nullable Presence presence() {
    return presence;
  }

  /** Refuses unless it is running. */
  Presence running() {
    Presence now = presence;
    if (now == null) {
      throw row.refusal();
    }
    return now;
  }

  /**
   * Takes a row that another host has saved. One that has a VM here is changed only in its turn.
   */
  synchronized void refresh(SandboxRow stored) {
    if (presence == null && stored.revision() > row.revision()) {
      row = stored;
    }
  }

  /** Why it is being ended, which holds if that has to be tried again. In its turn. */
  SandboxInfo.StateReason doom(SandboxInfo.StateReason reason) {
    doom = doom == null || presence == null ? reason : doom;
    return doom;
  }

  boolean isInUse() {
    return uses.get() > 0;
  }

  synchronized void become(SandboxRow next, @Nullable Presence vm) {
    if (!lock.isHeldByCurrentThread()) {
      throw new IllegalStateException("a sandbox changed out of turn");
    }
    if (!Objects.equals(presence, vm)) {
      lastUsed = System.nanoTime();
      failedPauses = 0;
      doom = null;
    }
    row = next;
    presence = vm;
  }

  /** The thread that took it closes it, once or more. */
  Undo turn() {
    if (lock.isHeldByCurrentThread()) {
      return nextTurn();
    }
    if (queue.getQueueLength() >= 2 * MAX_USES) {
      throw tooMany();
    }
    try (var turn = new Undo()) {
      take(queue, turn);
      take(lock, turn);
      return turn.handOver();
    }
  }

  /** For whoever ends it, or may: ahead of all ordinary calls. */
  Undo nextTurn() {
    var turn = new Undo();
    take(lock, turn);
    return turn;
  }

  private void take(ReentrantLock wanted, Undo turn) {
    try {
      if (!wanted.tryLock(TURN_WAIT.toNanos(), TimeUnit.NANOSECONDS)) {
        throw new Refusal(
            ErrorCode.VM_UNAVAILABLE,
            "the sandbox " + id() + " is still busy with an earlier change");
      }
    } catch (InterruptedException e) {
      throw new Refusal(ErrorCode.VM_UNAVAILABLE, Text.cause(Waits.interrupted()), e);
    }
    turn.own(wanted::unlock);
  }

  private static Refusal tooMany() {
    return new Refusal(
        ErrorCode.QUOTA_EXCEEDED,
        "a sandbox may have " + MAX_USES + " calls and connections under way");
  }

  /** In its turn. It is not idle until the result is closed. */
  Closeable beginUse() {
    if (uses.get() >= MAX_USES) {
      throw tooMany();
    }
    uses.incrementAndGet();
    return () -> {
      touch();
      uses.decrementAndGet();
    };
  }

  void touch() {
    lastUsed = System.nanoTime();
  }

  /** Why a running sandbox should now be killed or paused. */
  Optional<SandboxInfo.StateReason> timeout(long now) {
    SandboxRow seen = row;
    if (!seen.is(SandboxInfo.SandboxState.RUNNING)) {
      return Optional.empty();
    }
    if (now >= seen.phase().dueAt()) {
      return Optional.of(SandboxInfo.StateReason.EXPIRED);
    }
    long idleMs = seen.lifespan().idleMs();
    return idleMs > 0 && uses.get() == 0 && (System.nanoTime() - lastUsed) / 1_000_000 >= idleMs
        ? Optional.of(SandboxInfo.StateReason.IDLE)
        : Optional.empty();
  }

  /** In its turn. Returns how many there have been. */
  int pauseFailed() {
    return ++failedPauses;
  }

  boolean isDueForCheck() {
    return nextCheck.hasPassed();
  }

  void checkAgainIn(Duration time) {
    nextCheck = Deadline.in(time);
  }

  /** On a thread of its own, unless the last such is still at work. */
  void tend(Runnable work) {
    if (!tended.getAndSet(true)) {
      Thread.ofVirtual()
          .name("sandbox-upkeep")
          .start(
              () -> {
                try {
                  work.run();
                } finally {
                  tended.set(false);
                }
              });
    }
  }
}
