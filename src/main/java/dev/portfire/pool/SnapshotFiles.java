package dev.portfire.pool;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.TreeMap;
import java.util.zip.CRC32;

/** A snapshot's directory, with the checksums that tell a whole one from a damaged one. */
record SnapshotFiles(Path directory, List<String> names) {
  private static final String CHECKSUMS = "checksums";

  void seal() throws IOException {
    Files.writeString(directory.resolve(CHECKSUMS), checksums());
  }

  /** Reads all of it, which also brings it into the page cache at this process's expense. */
  boolean isWhole() {
    try {
      return Files.readString(directory.resolve(CHECKSUMS)).equals(checksums());
    } catch (IOException unreadable) {
      return false;
    }
  }

  /** Changes when a file does. It is cheap enough to ask before every restore. */
  String stamp() {
    var stamp = new StringBuilder();
    for (String name : names) {
      try {
        stamp.append(
            new TreeMap<>(
                Files.readAttributes(directory.resolve(name), "unix:ino,size,lastModifiedTime")));
      } catch (IOException missing) {
        stamp.append("missing");
      }
    }
    return stamp.toString();
  }

  /** Against accidents only: whoever can write to the home owns the service anyway. */
  private String checksums() throws IOException {
    var lines = new StringBuilder();
    ByteBuffer chunk = ByteBuffer.allocateDirect(256 << 10);
    for (String name : names) {
      var checksum = new CRC32();
      try (FileChannel file = FileChannel.open(directory.resolve(name))) {
        while (file.read(chunk.clear()) > 0) {
          checksum.update(chunk.flip());
        }
        lines.append(
            String.format(Locale.ROOT, "%s %d %08x\n", name, file.size(), checksum.getValue()));
      }
    }
    return lines.toString();
  }
}
