package dev.portfire.model;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.logging.Logger;

/** Unwinds half-done work: newest first, every step tried, safe to repeat. One owner at a time. */
public final class Undo implements Closeable {

  private final Deque<Closeable> steps = new ArrayDeque<>();

  public <T extends Closeable> T own(T step) {
    steps.push(step);
    return step;
  }

  /** The work succeeded: the steps pass to the returned heir. */
  public Undo handOver() {
    var heir = new Undo();
    heir.steps.addAll(steps);
    steps.clear();
    return heir;
  }

  /** The work succeeded, and its result knows how to close itself. */
  public <T> T keep(T result) {
    steps.clear();
    return result;
  }

  /** A step that fails is logged, since nobody could do more about it. */
  @Override
  public void close() {
    while (!steps.isEmpty()) {
      quietly(steps.pop());
    }
  }

  public static void quietly(Closeable step) {
    try {
      step.close();
    } catch (IOException | RuntimeException e) {
      // Not a constant: the CLI uses this class before its logging is set up.
      Logger.getLogger(Undo.class.getName()).warning("clean-up failed: " + Text.cause(e));
    }
  }
}
