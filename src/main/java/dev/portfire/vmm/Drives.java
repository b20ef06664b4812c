package dev.portfire.vmm;

import java.nio.file.Path;
import java.util.List;

/**
 * What a writable VM has beside its root. A snapshot fixes the slots, so every such VM has them
 * all.
 */
public record Drives(long scratchBytes, List<Drives.Attached> volumes) {
  /**
   * The guest of a template's snapshot believes every drive to be this large. A clone's VMM holds
   * it to the true size.
   */
  public static final long LARGEST = 256L << 30;

  public static final int WRITERS = 2;
  public static final int READERS = 3;

  /** In the guest's order, after the root. */
  static final List<String> SLOTS = List.of(Image.DISK, "w1", "w2", "r1", "r2", "r3");

  /** A volume's file. */
  public record Attached(Path file, boolean writable) {}

  static boolean isWritable(String slot) {
    return !slot.startsWith("r");
  }

  String slotOf(Attached volume) {
    return (volume.writable() ? "w" : "r")
        + (volumes.stream()
                .filter(each -> each.writable() == volume.writable())
                .toList()
                .indexOf(volume)
            + 1);
  }

  /** Its name under the guest's /dev. */
  public String deviceOf(Attached volume) {
    return "vd" + (char) ('b' + SLOTS.indexOf(slotOf(volume)));
  }
}
