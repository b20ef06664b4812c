package dev.portfire.vmm;

import dev.portfire.model.Shape;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The capability of VMs that are writable, that can be saved while in use, and that outlive the
 * daemon.
 */
public interface Keeper {
  /** Where it differs, a memory image may no longer load. */
  String fingerprint();

  /**
   * The host's memory that saving a VM of this size takes for a while. One is saved at a time,
   * unless it is zero.
   */
  long stagingMib(Shape shape);

  /** From the image's disk, or from an empty one. The file system has yet to be grown. */
  LastingVm boot(Machine machine, Drives drives, @Nullable Image image) throws IOException;

  /** The drives must be as they were when the image was made. */
  LastingVm load(Machine machine, Drives drives, Image image) throws IOException;

  /**
   * Finds the VMs that earlier daemons kept, and destroys those that are not wanted. Only the
   * home's daemon may call it.
   *
   * @param wanted by the VMs' ids
   */
  Map<String, LastingVm> inherit(Map<String, Machine> wanted) throws IOException;
}
