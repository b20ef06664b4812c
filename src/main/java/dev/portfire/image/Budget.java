package dev.portfire.image;

import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** What long work may still take. It is also where such work is stopped. */
public interface Budget {
  /** Throws once there have been too many bytes, or the work is no longer wanted. */
  void spend(long bytes) throws IOException;

  /** A tree has grown by so much of the heap. Throws if there is no room for that. */
  default void weigh(long bytes) throws IOException {
    spend(0);
  }

  default InputStream counting(InputStream source) {
    return new FilterInputStream(source) {
      @Override
      public int read() throws IOException {
        spend(1);
        return in.read();
      }

      @Override
      public int read(byte[] into, int from, int most) throws IOException {
        int length = in.read(into, from, most);
        spend(Math.max(0, length));
        return length;
      }
    };
  }

  /** Exactly so many bytes, which are not counted. */
  default void copy(InputStream from, OutputStream to, long bytes) throws IOException {
    byte[] piece = new byte[(int) Math.min(bytes, 128 << 10)];
    for (long left = bytes; left > 0; ) {
      int length = from.read(piece, 0, (int) Math.min(left, piece.length));
      if (length < 0) {
        throw new EOFException("a file's content is cut short");
      }
      spend(0);
      to.write(piece, 0, length);
      left -= length;
    }
  }
}
