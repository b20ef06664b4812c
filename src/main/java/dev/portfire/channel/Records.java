package dev.portfire.channel;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Bytes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Reads a worker's records from a stream, wherever its frames happen to end. */
final class Records {
  private final ChannelStream stream;
  private ByteBuffer current = ByteBuffer.allocate(0);

  Records(ChannelStream stream) {
    this.stream = stream;
  }

  boolean hasMore() throws IOException {
    if (!current.hasRemaining()) {
      current = requireNonNullElse(stream.read(), current);
    }
    return current.hasRemaining();
  }

  private ByteBuffer more() throws IOException {
    if (!hasMore()) {
      stream.await(); // throws the worker's own reason, if it had one
      throw new Violation("a record that is cut short");
    }
    return current;
  }

  long within(long least, long most) throws IOException {
    long value = u64();
    if (value < least || value > most) {
      throw new Violation("an impossible number");
    }
    return value;
  }

  long u64() throws IOException {
    return ByteBuffer.wrap(bytes(8).array()).getLong();
  }

  Bytes bytes(int count) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count);
    while (bytes.hasRemaining()) {
      int length = Math.min(more().remaining(), bytes.remaining());
      bytes.put(current.slice(current.position(), length));
      current.position(current.position() + length);
    }
    return Bytes.wrap(bytes.array());
  }

  /** Up to so many bytes, as they came. They are good until the next call. */
  ByteBuffer some(long most) throws IOException {
    int length = (int) Math.min(more().remaining(), most);
    ByteBuffer part = current.slice(current.position(), length);
    current.position(current.position() + length);
    return part;
  }

  Bytes string(int limit) throws IOException {
    var text = new ByteArrayOutputStream();
    for (byte next; (next = more().get()) != 0; text.write(next)) {
      if (text.size() == limit) {
        throw new Violation("a path of over " + limit + " bytes");
      }
    }
    return Bytes.wrap(text.toByteArray());
  }
}
