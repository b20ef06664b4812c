package dev.portfire.vmm;

import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPInputStream;

/**
 * An empty ext4 of the smallest size, which a guest grows. So the host never makes or reads a file
 * system.
 */
public record Blank(Path gzipped) {
  public static final long BYTES = 16 << 20;

  /** All of it, zeros too, in whole chunks. */
  public long pourAll(Sparse.Sink into) throws IOException {
    try (var in = new GZIPInputStream(Files.newInputStream(gzipped))) {
      byte[] chunk = new byte[Sparse.CHUNK];
      for (long at = 0; at < BYTES; at += chunk.length) {
        if (in.readNBytes(chunk, 0, chunk.length) < chunk.length) {
          throw new EOFException(gzipped + " is cut short");
        }
        into.put(at, chunk, 0, chunk.length);
      }
      return BYTES;
    }
  }

  long pour(Sparse.Sink into) throws IOException {
    return pourAll((offset, data, _, length) -> Sparse.skipZeros(offset, data, length, into));
  }
}
