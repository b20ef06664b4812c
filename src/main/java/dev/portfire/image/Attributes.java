package dev.portfire.image;

import dev.portfire.model.Bytes;
import java.util.Collections;
import java.util.Set;
import java.util.SortedMap;

/**
 * What an inode says of itself.
 *
 * @param mode with the kind, as stat gives it
 * @param modified in whole seconds
 * @param device in the kernel's encoding of 32 bits
 */
public record Attributes(
    int mode, int uid, int gid, long modified, int device, SortedMap<String, Bytes> extended) {
  public static final int PIPE = 0010000;
  public static final int CHARACTER_DEVICE = 0020000;
  public static final int DIRECTORY = 0040000;
  public static final int BLOCK_DEVICE = 0060000;
  public static final int FILE = 0100000;
  public static final int LINK = 0120000;

  /** All that an image can hold. */
  public static final Set<Integer> KINDS =
      Set.of(PIPE, CHARACTER_DEVICE, DIRECTORY, BLOCK_DEVICE, FILE, LINK);

  /** Root's, and as old as can be, so that the same input gives the same image. */
  public static Attributes plain(int mode) {
    return new Attributes(mode, 0, 0, 0, 0, Collections.emptySortedMap());
  }

  public int kind() {
    return mode & 0170000;
  }

  public int permissions() {
    return mode & 07777;
  }

  public Attributes ownedBy(int user, int group) {
    return new Attributes(mode, user, group, modified, device, extended);
  }

  public Attributes withPermissions(int permissions) {
    return new Attributes(kind() | permissions, uid, gid, modified, device, extended);
  }

  /** Those of an overlay would steer the guest's own, and the rest no guest can read. */
  public static boolean isKept(String extendedName) {
    return extendedName.matches("(?s)(user|trusted|security)\\.(?!overlay\\.)[^\\x00]{1,246}");
  }

  static int device(long major, long minor) {
    return (int) ((minor & 0xff) | ((major & 0xfff) << 8) | ((minor & 0xfff00) << 12));
  }

  int major() {
    return (device >>> 8) & 0xfff;
  }

  int minor() {
    return (device & 0xff) | ((device >>> 12) & 0xfff00);
  }

  /** As a file system stores them. */
  int extendedBytes() {
    return extended.entrySet().stream()
        .mapToInt(pair -> 8 + pair.getKey().length() + pair.getValue().length())
        .sum();
  }
}
