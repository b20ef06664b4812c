package dev.portfire.vmm;

import dev.portfire.model.Deadline;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.SocketChannel;

/** A running VM. Closing it kills it and removes all that it had on the host. */
public interface Vm extends Closeable {
  String id();

  /** A new connection to the guest's agent, once that listens. */
  SocketChannel connect(Deadline deadline) throws IOException;

  /** Holds the whole VMM to a share of the host's CPU, where the host allows that. */
  void limitCpu(long percent) throws IOException;

  /** If not, a process that is already there does not see another size of scratch space. */
  default boolean resizesScratch() {
    return true;
  }

  boolean isRunning() throws IOException;

  /** The same failure, with the last words of the VMM and of the guest's console. */
  IOException explain(IOException failure);

  @Override
  void close();
}
