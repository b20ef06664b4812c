package dev.portfire.vmm;

import dev.portfire.model.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A jail's own files, by the names that its VMM knows them by. They lie where the VMM can reach
 * their content and not their names, so it cannot put anything else in their place.
 *
 * @param largest the size to which it may write any file
 */
record Outfit(Map<String, Path> writable, Map<String, Path> readable, long largest) {
  static final Outfit NONE = new Outfit(Map.of(), Map.of(), 0);
  private static final long UNUSED_SLOT_BYTES = 4096;

  /** Is called once the manifest is there, so that a crash leaves nothing. */
  interface Maker {
    Outfit make(Path manifest) throws IOException;
  }

  static Maker ofTemplate(Machine machine) {
    Blank blank = machine.blank();
    return manifest ->
        blank == null
            ? NONE
            : make(manifest, new Drives(Drives.LARGEST, List.of()), blank::pour, Drives.LARGEST);
  }

  static Maker of(Drives drives, Sparse.Source scratch) {
    return manifest -> make(manifest, drives, scratch, UNUSED_SLOT_BYTES);
  }

  /** The disk of a template's snapshot. */
  static Sparse.Source copyOf(Path snapshot) {
    return into -> Sparse.read(snapshot.resolve(Image.DISK), Blank.BYTES, into);
  }

  private static Outfit make(Path manifest, Drives drives, Sparse.Source scratch, long unusedBytes)
      throws IOException {
    Map<String, Path> files = new HashMap<>();
    drives.volumes().forEach(volume -> files.put(drives.slotOf(volume), volume.file()));
    Map<String, Path> writable = new HashMap<>();
    Map<String, Path> readable = new HashMap<>();
    long largest = 0;
    for (String slot : Drives.SLOTS) {
      Path file = files.getOrDefault(slot, manifest.resolve(slot));
      if (slot.equals(Image.DISK)) {
        Sparse.write(file, drives.scratchBytes(), scratch);
      } else if (!files.containsKey(slot)) {
        Sparse.write(file, unusedBytes, _ -> 0);
      }
      if (Drives.isWritable(slot)) {
        writable.put(slot, Disk.chmod(file, "rw-rw-rw-"));
        largest = Math.max(largest, Files.size(file));
      } else {
        readable.put(slot, file);
      }
    }
    return new Outfit(writable, readable, largest);
  }
}
