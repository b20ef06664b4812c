package dev.portfire.vmm;

import dev.portfire.model.Shape;
import java.nio.file.Path;
import java.util.Map;

/** All that a VM is booted from. The files are named by their content. */
public record Machine(Path kernel, Path initramfs, Path root, Shape shape) {

  /** The files by the names that the VMM knows them by. */
  Map<String, Path> files() {
    return Map.of("kernel", kernel, "initramfs", initramfs, "root", root);
  }

  long memoryBytes() {
    return (long) shape.memoryMib() << 20;
  }
}
