package dev.portfire.channel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One request to the agent: data in both directions, and then its result. */
public final class ChannelStream implements Closeable {
  private static final int MAX_RESULT = 4 + 256;

  private final Channel channel;
  private final int id;
  private final Operation operation;

  private final Deque<ByteBuffer> received = new ArrayDeque<>();
  private int guestCredit = Channel.WINDOW;
  private int ourCredit = Channel.WINDOW;
  private int consumed;
  private @Nullable ByteBuffer closing;

  ChannelStream(Channel channel, int id, Operation operation) {
    this.channel = channel;
    this.id = id;
    this.operation = operation;
  }

  /** An empty frame is refused too: with it a guest could keep us busy without using credit. */
  synchronized void receive(Frame frame) throws Violation {
    ByteBuffer payload = frame.payload();
    int length = payload.remaining();
    switch (frame.type()) {
      case DATA -> {
        require(length > 0 && length <= guestCredit, "data beyond its credit");
        guestCredit -= length;
        received.add(payload);
      }
      case CREDIT -> {
        int more = length == 4 ? payload.getInt() : 0;
        require(
            more > 0 && more <= Channel.WINDOW - ourCredit, "credit for data that it never got");
        ourCredit += more;
      }
      case CLOSE -> {
        require(length >= 4 && length <= MAX_RESULT, "a result of the wrong size");
        closing = payload;
      }
      case HELLO, OPEN, END -> throw new Violation("a " + frame.type() + " frame");
    }
    notifyAll();
  }

  private static void require(boolean rule, String otherwise) throws Violation {
    if (!rule) {
      throw new Violation(otherwise);
    }
  }

  synchronized void wake() {
    notifyAll();
  }

  private void waitUntil(BooleanSupplier ready) throws IOException {
    synchronized (this) {
      if (ready.getAsBoolean()) {
        return;
      }
    }
    channel.flush();
    synchronized (this) {
      while (!ready.getAsBoolean()) {
        channel.checkOpen();
        try {
          wait();
        } catch (InterruptedException e) {
          throw Waits.interrupted();
        }
      }
    }
  }

  /** The next data, or null at its end. One thread reads; credit is granted as it does. */
  public @Nullable ByteBuffer read() throws IOException {
    waitUntil(() -> !received.isEmpty() || closing != null);
    ByteBuffer data;
    int grant = 0;
    synchronized (this) {
      data = received.poll();
      consumed += data == null ? 0 : data.remaining();
      if (consumed >= Channel.WINDOW / 2 && closing == null) {
        grant = consumed;
        guestCredit += grant;
        consumed = 0;
      }
    }
    if (grant > 0 && channel.isOpen()) {
      channel.send(Frame.of(Frame.Type.CREDIT, id, new Payload().u32(grant).toArray()));
      channel.flush();
    }
    return data;
  }

  /**
   * Returns false when the guest has closed the stream, and so takes no more. One thread writes.
   */
  public boolean write(byte[] data) throws IOException {
    for (int offset = 0; offset < data.length; ) {
      waitUntil(() -> ourCredit > 0 || closing != null);
      int length;
      synchronized (this) {
        if (closing != null) {
          return false;
        }
        length = Math.min(Math.min(ourCredit, Frame.MAX_DATA), data.length - offset);
        ourCredit -= length;
      }
      channel.send(new Frame(Frame.Type.DATA, id, ByteBuffer.wrap(data, offset, length)));
      offset += length;
    }
    return true;
  }

  /** No more data will be written. */
  public void end() throws IOException {
    channel.send(Frame.of(Frame.Type.END, id, new byte[0]));
  }

  public void flush() throws IOException {
    channel.flush();
  }

  /** Waits for the agent's word that the request is done. */
  public void await() throws IOException {
    result(0);
  }

  ByteBuffer result(int expectedBytes) throws IOException {
    waitUntil(() -> closing != null);
    ByteBuffer result;
    synchronized (this) {
      result = requireNonNull(closing).duplicate();
    }
    int errno = result.getInt();
    if (errno != 0) {
      throw new IOException(
          "%s failed in the guest, with errno %d: %s"
              .formatted(operation, errno, Text.quote(UTF_8.decode(result).toString())));
    }
    if (result.remaining() != expectedBytes) {
      throw channel.fail(new Violation("a result of the wrong size"));
    }
    return result;
  }

  /** Walks away. A process is not affected, and keeps the output that was not read. */
  @Override
  public void close() throws IOException {
    synchronized (this) {
      if (closing != null || !channel.isOpen()) {
        return;
      }
    }
    channel.abandon(id);
  }
}
