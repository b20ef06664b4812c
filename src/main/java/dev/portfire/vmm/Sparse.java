package dev.portfire.vmm;

import dev.portfire.model.Disk;
import java.io.EOFException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** Files that are mostly zeros, as a guest's memory and disk are. */
public final class Sparse {
  public static final int CHUNK = 256 << 10;
  private static final int PAGE = 4096;
  private static final byte[] ZEROS = new byte[PAGE];

  /** Takes runs of bytes, in order. What lies between them is zero. */
  public interface Sink {
    void put(long offset, byte[] data, int from, int length) throws IOException;
  }

  /** Gives them. */
  public interface Source {
    /** Returns the whole length. */
    long pour(Sink into) throws IOException;
  }

  private Sparse() {}

  /** No further than {@code most}: a VMM may have made the file any size. Returns the length. */
  public static long read(Path file, long most, Sink into) throws IOException {
    try (Libc.Descriptor extents = Libc.openToRead(file);
        FileChannel in = FileChannel.open(extents.path())) {
      long size = Math.min(most, in.size());
      ByteBuffer chunk = ByteBuffer.allocate(CHUNK);
      for (long at = extents.nextData(0); at >= 0 && at < size; at = extents.nextData(at)) {
        for (long end = Math.clamp(extents.nextHole(at), at + 1, size);
            at < end;
            at += chunk.position()) {
          if (in.read(chunk.clear().limit((int) Math.min(CHUNK, end - at)), at) <= 0) {
            throw new EOFException(file + " shrank while it was read");
          }
          skipZeros(at, chunk.array(), chunk.position(), into);
        }
      }
      return size;
    }
  }

  /** What it takes of the disk. */
  public static long dataBytes(Path file) throws IOException {
    try (Libc.Descriptor extents = Libc.openToRead(file)) {
      long bytes = 0;
      for (long at = extents.nextData(0), end; at >= 0; at = extents.nextData(end)) {
        end = Math.max(at + 1, extents.nextHole(at));
        bytes += end - at;
      }
      return bytes;
    }
  }

  static void skipZeros(long offset, byte[] data, int length, Sink into) throws IOException {
    int start = 0;
    for (int at = 0; at < length; at += PAGE) {
      int page = Math.min(PAGE, length - at);
      if (Arrays.equals(data, at, at + page, ZEROS, 0, page)) {
        if (start < at) {
          into.put(offset + start, data, start, at - start);
        }
        start = at + page;
      }
    }
    if (start < length) {
      into.put(offset + start, data, start, length - start);
    }
  }

  /**
   * A new file, of at least so many bytes. Any user who can reach it may read it, as a jail's must.
   */
  public static void write(Path file, long least, Source content) throws IOException {
    try (var out =
        new RandomAccessFile(Disk.chmod(Files.createFile(file), "rw-r--r--").toFile(), "rw")) {
      long length =
          content.pour(
              (offset, data, from, count) -> {
                out.seek(offset);
                out.write(data, from, count);
              });
      out.setLength(Math.max(least, length));
    }
  }
}
