package dev.portfire.vmm;

import dev.portfire.model.Disk;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Path;

/**
 * A file copied into memory that nobody can write to. QEMU opens a clone's memory file for writing
 * even though it maps it privately, so given the real file, one VMM could poison every later VM.
 */
final class SealedCopy {

  private SealedCopy() {}

  static Libc.Descriptor of(Path file) throws IOException {
    try (var undo = new Undo()) {
      Libc.Descriptor copy = undo.own(Libc.memoryFile("portfire-snapshot"));
      Disk.copySparsely(file, copy.path());
      copy.seal();
      return undo.keep(copy);
    }
  }
}
