package dev.portfire.vmm;

import dev.portfire.model.Undo;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/**
 * A file copied into memory that nobody can write to. QEMU opens a clone's memory file for writing
 * even though it maps it privately, so given the real file, one VMM could poison every later VM.
 */
final class SealedCopy {
  private static final int CHUNK = 64 << 10;

  private SealedCopy() {}

  static Libc.Descriptor of(Path file) throws IOException {
    try (var undo = new Undo(); FileChannel in = FileChannel.open(file)) {
      Libc.Descriptor copy = undo.own(Libc.memoryFile("portfire-snapshot"));
      try (var out = new RandomAccessFile(copy.path().toFile(), "rw")) {
        out.setLength(in.size());
        copyAllButZeros(in, out.getChannel());
      }
      copy.seal();
      return undo.keep(copy);
    }
  }

  private static void copyAllButZeros(FileChannel in, FileChannel out) throws IOException {
    ByteBuffer chunk = ByteBuffer.allocateDirect(CHUNK);
    ByteBuffer zeros = ByteBuffer.allocateDirect(CHUNK);
    while (in.read(chunk.clear()) > 0) {
      if (!chunk.flip().equals(zeros)) {
        while (chunk.hasRemaining()) {
          out.write(chunk, in.position() - chunk.remaining());
        }
      }
    }
  }
}
