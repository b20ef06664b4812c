package dev.portfire.gate;

import dev.portfire.model.Level;

/** What a run may do. It is fixed when the run is accepted, whatever changes afterwards. */
public interface Permit {
  /** For a run with no gate at all. */
  Permit NONE = _ -> new Passage() {};

  /** For one run. The caller closes it. */
  Passage open(Subject run);

  /** Refuses, by name, whatever it asks that this level cannot do. */
  default void requireOf(Level level) {}

  /** Whether the run itself does, before it may queue. */
  default boolean needsApproval() {
    return false;
  }

  /** About how much memory it takes itself, also while its run waits. */
  default long weight() {
    return 0;
  }

  /** The most that its connections and calls can take of the daemon's heap. */
  default long heapMib() {
    return 0;
  }
}
