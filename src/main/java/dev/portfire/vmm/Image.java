package dev.portfire.vmm;

import dev.portfire.model.Timing;
import java.io.IOException;

/** Where a VM's state is kept, in parts. */
public interface Image {
  String DISK = "disk";
  String MEMORY = "memory";
  String STATE = "state";

  void save(String part, Sparse.Source content) throws IOException;

  Sparse.Source open(String part);

  /** Of the operation that it is used for. */
  Timing timing();
}
