package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Passes bytes on as they come. */
final class Pump {
  private Pump() {}

  static void copy(InputStream from, OutputStream to) throws IOException {
    copy(from, to, false, null);
  }

  static void copy(InputStream from, OutputStream to, boolean chunked, Mask.@Nullable Flow mask)
      throws IOException {
    byte[] piece = new byte[Wire.PIECE];
    for (int length; (length = from.read(piece)) >= 0; ) {
      byte[] data = mask == null ? piece : mask.pass(piece, 0, length);
      write(to, chunked, data, mask == null ? length : data.length);
    }
    if (mask != null) {
      byte[] rest = mask.rest();
      write(to, chunked, rest, rest.length);
    }
    if (chunked) {
      to.write("0\r\n\r\n".getBytes(ISO_8859_1));
    }
  }

  private static void write(OutputStream to, boolean chunked, byte[] data, int length)
      throws IOException {
    if (length > 0 && chunked) {
      byte[] size = (Integer.toHexString(length) + "\r\n").getBytes(ISO_8859_1);
      to.write(
          ByteBuffer.allocate(size.length + length + 2)
              .put(size)
              .put(data, 0, length)
              .put((byte) '\r')
              .put((byte) '\n')
              .array());
    } else if (length > 0) {
      to.write(data, 0, length);
    }
  }
}
