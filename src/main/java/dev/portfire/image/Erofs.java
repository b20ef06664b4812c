package dev.portfire.image;

import java.util.List;

/** The facts of erofs that its writer and its reader share. Numbers are little-endian. */
final class Erofs {
  static final int MAGIC = 0xE0F5E1E2;
  static final int SUPERBLOCK_AT = 1024;
  static final int BLOCK_BITS = 12;
  static final int BLOCK = 1 << BLOCK_BITS;

  /** An inode's number is its offset in these. */
  static final int SLOT = 32;

  static final int EXTENDED_INODE = 64;
  static final int XATTR_HEADER = 12;
  static final int DIRECTORY_ENTRY = 12;

  /** An extended attribute's name begins with the one at its index. */
  static final List<String> PREFIXES =
      List.of("?", "user.", "?", "?", "trusted.", "?", "security.");

  private Erofs() {}

  static long roundUp(long bytes, int unit) {
    return Math.ceilDiv(bytes, unit) * unit;
  }
}
