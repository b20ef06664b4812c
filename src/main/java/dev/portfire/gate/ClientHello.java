package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the server's name from the first message of TLS, and leaves the message unread. */
final class ClientHello {
  static final byte HANDSHAKE = 22;
  private static final int RECORD_HEADER = 5;
  private static final int MAX_BYTES = 32 << 10;
  private static final int MAX_RECORDS = 64;

  private ClientHello() {}

  static boolean begins(byte[] first) {
    return first.length > 0 && first[0] == HANDSHAKE && (first.length == 1 || first[1] == 3);
  }

  static Optional<String> serverName(Wire guest) throws IOException {
    try {
      return serverName(message(guest));
    } catch (BufferUnderflowException | IndexOutOfBoundsException e) {
      throw malformed();
    }
  }

  private static Denied malformed() {
    return new Denied(
        Denial.Kind.TLS,
        "its first message is not a ClientHello of at most " + (MAX_BYTES >> 10) + " KiB");
  }

  /** A message may be cut into records anywhere, which is how filters are usually evaded. */
  private static ByteBuffer message(Wire guest) throws IOException {
    var message = new ByteArrayOutputStream();
    int at = 0;
    for (int records = 0; records < MAX_RECORDS; records++) {
      ByteBuffer header = ByteBuffer.wrap(guest.peek(at + RECORD_HEADER));
      int length = header.getChar(at + 3);
      if (header.get(at) != HANDSHAKE || message.size() + length > MAX_BYTES) {
        break;
      }
      at += RECORD_HEADER + length;
      message.write(guest.peek(at), at - length, length);
      ByteBuffer whole = ByteBuffer.wrap(message.toByteArray());
      if (whole.remaining() >= 4) {
        int size = whole.getInt() - (1 << 24);
        if (size < 0 || size > MAX_BYTES) {
          break;
        }
        if (size <= whole.remaining()) {
          return take(whole, size);
        }
      }
    }
    throw malformed();
  }

  private static ByteBuffer take(ByteBuffer from, int length) {
    ByteBuffer part = from.slice(from.position(), length);
    from.position(from.position() + length);
    return part;
  }

  private static Optional<String> serverName(ByteBuffer hello) throws Denied {
    take(hello, 2 + 32); // version and random
    take(hello, Byte.toUnsignedInt(hello.get())); // session
    take(hello, hello.getChar()); // ciphers
    take(hello, Byte.toUnsignedInt(hello.get())); // compression
    List<String> names = new ArrayList<>();
    ByteBuffer extensions = take(hello, hello.hasRemaining() ? hello.getChar() : 0);
    while (extensions.hasRemaining()) {
      int type = extensions.getChar();
      ByteBuffer extension = take(extensions, extensions.getChar());
      if (type == 0) {
        take(extension, 2); // the list's length
        while (extension.hasRemaining()) {
          take(extension, 1); // the kind of name
          names.add(ISO_8859_1.decode(take(extension, extension.getChar())).toString());
        }
      }
    }
    if (names.size() > 1 || hello.hasRemaining()) {
      throw new Denied(Denial.Kind.TLS, "its ClientHello could name more than one server");
    }
    return names.stream().findFirst();
  }
}
