package dev.portfire.channel;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/** The unit of the channel: a payload's length, a stream, a type, and the payload. */
record Frame(Frame.Type type, int stream, ByteBuffer payload) {
  static final int HEADER_BYTES = 9;

  /** The largest payload, but for an OPEN to the guest. */
  static final int MAX_DATA = 64 << 10;

  static final int MAX_OPEN = 1 << 20;

  enum Type {
    HELLO(1),
    OPEN(2),
    DATA(3),
    CREDIT(4),
    END(5),
    CLOSE(6);

    private final int code;

    Type(int code) {
      this.code = code;
    }
  }

  static Frame of(Type type, int stream, byte[] payload) {
    return new Frame(type, stream, ByteBuffer.wrap(payload));
  }

  static Frame read(DataInputStream in) throws IOException {
    int length = in.readInt();
    int stream = in.readInt();
    int code = in.readUnsignedByte();
    if (length < 0 || length > MAX_DATA) {
      throw new Violation("a frame of " + Integer.toUnsignedLong(length) + " bytes");
    }
    for (Type type : Type.values()) {
      if (type.code == code) {
        byte[] payload = new byte[length];
        in.readFully(payload);
        return of(type, stream, payload);
      }
    }
    throw new Violation("a frame of type " + code);
  }

  byte[] encode() {
    return ByteBuffer.allocate(HEADER_BYTES + payload.remaining())
        .putInt(payload.remaining())
        .putInt(stream)
        .put((byte) type.code)
        .put(payload.duplicate())
        .array();
  }
}
