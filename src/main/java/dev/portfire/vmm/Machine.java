package dev.portfire.vmm;

import dev.portfire.model.Shape;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a VM is booted from. The first three files are named by their content.
 *
 * @param blank what its scratch disk begins as, if its root is writable
 */
public record Machine(Path kernel, Path initramfs, Path root, Shape shape, @Nullable Blank blank) {
  public Machine(Path kernel, Path initramfs, Path root, Shape shape) {
    this(kernel, initramfs, root, shape, null);
  }

  public Machine writableOn(Blank disk) {
    return new Machine(kernel, initramfs, root, shape, disk);
  }

  public boolean isWritable() {
    return blank != null;
  }

  /** The files of its snapshot's directory. */
  public List<String> snapshotFiles() {
    return isWritable()
        ? Stream.concat(Snapshotter.FILES.stream(), Stream.of(Image.DISK)).toList()
        : Snapshotter.FILES;
  }

  String bootArguments(String common) {
    return isWritable() ? common + " writable=1" : common;
  }

  /** The files by the names that the VMM knows them by. */
  Map<String, Path> files() {
    return Map.of("kernel", kernel, "initramfs", initramfs, "root", root);
  }

  long memoryBytes() {
    return (long) shape.memoryMib() << 20;
  }
}
