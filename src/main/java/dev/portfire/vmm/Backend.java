package dev.portfire.vmm;

import dev.portfire.model.Capability;
import dev.portfire.model.Isolation;
import dev.portfire.model.Shape;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import java.util.Set;

/** A way to run guests. Nothing above this package knows which one it has. */
public interface Backend extends Closeable {
  Isolation isolation();

  /** For the log: the VMM, and what confines it. */
  String description();

  /** What a request on it is refused. */
  default Set<Capability> lacks() {
    return Set.of();
  }

  /** The most that a VM of this size, with its VMM, can take of the host's memory for itself. */
  long hostMib(Shape shape);

  Vm boot(Machine machine) throws IOException;

  Optional<Snapshotter> snapshotter();

  default Optional<Keeper> keeper() {
    return Optional.empty();
  }
}
