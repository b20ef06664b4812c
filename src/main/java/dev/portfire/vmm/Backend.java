package dev.portfire.vmm;

import dev.portfire.model.Isolation;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;

/** A way to run guests. Nothing above this package knows which one it has. */
public interface Backend extends Closeable {
  Isolation isolation();

  /** For the log: the VMM, and what confines it. */
  String description();

  Vm boot(Machine machine) throws IOException;

  Optional<Snapshotter> snapshotter();
}
