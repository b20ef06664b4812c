package dev.portfire.watch;

import com.google.common.collect.Comparators;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Does what a task's policy says about its anomalies, once for each cause. */
final class Responder {
  private final Watcher.Task task;
  private final Response wanted;
  private final Outside outside;
  private final Memory memory;
  private final Consumer<Response> counter;
  private final Set<String> answered = new HashSet<>();
  private final Set<String> released = new HashSet<>();
  private @Nullable Anomaly last;
  private @Nullable Trace evidence;
  private long era;
  private boolean closed;

  Responder(
      Watcher.Task task,
      Response wanted,
      Outside outside,
      Memory memory,
      Consumer<Response> counter) {
    this.task = task;
    this.wanted = wanted;
    this.outside = outside;
    this.memory = memory;
    this.counter = counter;
  }

  /** The last one that was answered. */
  synchronized Optional<Anomaly> last() {
    return Optional.ofNullable(last);
  }

  /** The trace that it was frozen with, for as long as it is. */
  synchronized Optional<Trace> evidence() {
    return Optional.ofNullable(evidence).filter(_ -> isFrozen());
  }

  synchronized boolean isFrozen() {
    return last != null && last.frozen();
  }

  synchronized boolean hasKilled() {
    return last != null && last.response() == Response.KILL;
  }

  /** What goes on is answered again. */
  synchronized void rearm(long presentEra) {
    if (presentEra != era) {
      answered.clear();
    }
    era = presentEra;
  }

  /**
   * @param underWay whether there is still something to freeze or to kill
   */
  synchronized void respond(
      Anomaly anomaly, Set<String> causes, boolean underWay, Supplier<@Nullable Trace> trace) {
    if (closed || isFrozen() || hasKilled() || !answered.addAll(causes)) {
      return;
    }
    Response response =
        released.containsAll(causes)
            ? Response.LOG
            : underWay ? wanted : Comparators.min(wanted, Response.ALERT);
    Anomaly found = anomaly.answered(response, response == Response.FREEZE);
    last = found;
    counter.accept(response);
    outside.note(
        "anomaly.detected",
        response.word(),
        Map.of(
            "score", Long.toString(found.score()), "reasons", String.join("; ", found.reasons())));
    if (response != Response.LOG) {
      outside.alert(found);
    }
    switch (response) {
      case LOG, ALERT -> {}
      case FREEZE -> freeze(new Memory.Freeze(found, causes, trace.get()));
      case KILL -> task.kill().accept(found);
    }
  }

  /** A sandbox stays frozen across a pause, and across a restart of the daemon. */
  synchronized void freezeIfItWas() {
    if (task.lasting() && last == null) {
      memory.freezeOf(task.tenant(), task.id()).ifPresent(this::freeze);
    }
  }

  /** One that cannot be frozen is killed. */
  private void freeze(Memory.Freeze why) {
    Anomaly anomaly = why.anomaly();
    last = anomaly;
    evidence = why.trace();
    answered.addAll(why.causes());
    try {
      if (task.lasting()) {
        memory.noteFreeze(task.tenant(), task.id(), why);
      }
      Outside.Freeze freeze = outside.freeze();
      var shown = new Watcher.Findings(why.trace(), anomaly);
      Thread.startVirtualThread(
          () -> settle(why, freeze.awaitRelease(anomaly, shown, this::isAbandoned)));
    } catch (IOException | Refusal e) {
      settle(why, false);
    }
  }

  private boolean isAbandoned() {
    synchronized (this) {
      if (closed) {
        return true;
      }
    }
    return task.abandoned().getAsBoolean();
  }

  private synchronized void settle(Memory.Freeze why, boolean isReleased) {
    boolean kills = !isReleased && !isAbandoned();
    Anomaly settled = why.anomaly().answered(kills ? Response.KILL : Response.FREEZE, false);
    last = settled;
    notifyAll();
    if (kills) {
      task.kill().accept(settled);
    } else if (isReleased) {
      released.addAll(why.causes());
      if (task.lasting()) {
        Undo.quietly(() -> memory.endFreeze(task.tenant(), task.id()));
      }
    }
  }

  /** A freeze has a deadline of its own. */
  synchronized void awaitThaw() throws InterruptedException {
    while (isFrozen()) {
      wait();
    }
  }

  synchronized void close() {
    closed = true;
    if (last != null && last.frozen()) {
      last = last.answered(Response.FREEZE, false);
      notifyAll();
    }
  }
}
