package dev.portfire.vmm;

import java.io.IOException;

/** A writable VM. */
public interface LastingVm extends Vm {
  /** From here on it ends only if it is closed, and not with this process. */
  void keep() throws IOException;

  /** Limits each of its drives. */
  void pace(long bytesPerSecond, long operationsPerSecond) throws IOException;

  /**
   * Stops it, and saves its disk and perhaps its memory. Whether that works or not, {@link
   * #proceed} or close it.
   */
  void capture(Image into, boolean withMemory) throws IOException;

  /** Stops it, until {@link #proceed}. Returns false if its level has no way to. */
  default boolean halt() throws IOException {
    return false;
  }

  /**
   * Lets it run, if it was stopped. Returns whether a connection to its agent is sure to have
   * survived.
   */
  boolean proceed() throws IOException;
}
