package dev.portfire.fleet;

/**
 * What one part of a host does for the fleet. Each method may be called again, and may be refused.
 */
public interface Duty {
  /** Stops all work that others may soon take for lost. It must not wait for the database. */
  default void fence() {}

  /** The lease is gone, so all that was done under it must be given up. */
  default void evict() {}

  /**
   * Removes what the database has under this host's lease and the host does not, and the reverse.
   */
  default void reconcile() {}

  /** On the senior: ends what names a lease that is gone. */
  default void bury() {}

  /** On the senior, every ten minutes. */
  default void tidy() {}
}
