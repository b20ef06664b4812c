package dev.portfire.channel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.model.Deadline;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Data in both directions: for one request to the agent, with its result, or for a {@link Knock}.
 */
public final class ChannelStream implements Closeable {
  /** The most that one frame carries. */
  public static final int PIECE = Frame.MAX_DATA;

  private static final int MAX_RESULT = 4 + 256;

  /** Frames are joined up to this size, or a window of tiny ones would take megabytes. */
  private static final int SMALL = 1024;

  private final Channel channel;
  private final int id;

  /** Null if the guest opened it. */
  private final @Nullable Operation operation;

  private final Deque<ByteBuffer> received = new ArrayDeque<>();
  private int guestCredit;
  private int ourCredit = Channel.WINDOW;
  private int consumed;
  private @Nullable ByteBuffer closing;
  private boolean guestEnded;
  private boolean spent;
  private boolean abandoned;

  private final Object sending = new Object();
  private boolean ended;

  ChannelStream(Channel channel, int id, @Nullable Operation operation) {
    this.guestCredit = operation == null ? 0 : Channel.WINDOW;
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
        require(length > 0 && length <= guestCredit && !guestEnded, "data beyond its credit");
        guestCredit -= length;
        ByteBuffer last = received.peekLast();
        if (last != null && last.remaining() + length <= SMALL) {
          payload =
              ByteBuffer.allocate(last.remaining() + length)
                  .put(received.removeLast())
                  .put(payload)
                  .flip();
        }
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
      case END -> {
        require(operation == null && !guestEnded && length == 0, "an END frame out of place");
        guestEnded = true;
      }
      case HELLO, OPEN -> throw new Violation("a " + frame.type() + " frame");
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
        checkOpen();
        try {
          wait();
        } catch (InterruptedException e) {
          throw Waits.interrupted();
        }
      }
    }
  }

  private void checkOpen() throws IOException {
    channel.checkOpen();
    if (abandoned) {
      throw new IOException("the stream was closed");
    }
  }

  Channel channel() {
    return channel;
  }

  private boolean isReadable() {
    return !received.isEmpty() || guestEnded || closing != null;
  }

  /** Whether {@link #read} would return at once, after waiting so long at most. */
  public synchronized boolean awaitData(Duration limit) throws IOException {
    for (var deadline = Deadline.in(limit); !isReadable() && !deadline.hasPassed(); ) {
      checkOpen();
      try {
        wait(deadline.left().toMillis() + 1);
      } catch (InterruptedException e) {
        throw Waits.interrupted();
      }
    }
    return isReadable();
  }

  /** Lets the guest begin to send on a stream that it opened. */
  public void accept() throws IOException {
    synchronized (this) {
      guestCredit = Channel.WINDOW;
    }
    giveCredit(Channel.WINDOW);
  }

  private void giveCredit(int bytes) throws IOException {
    channel.send(Frame.of(Frame.Type.CREDIT, id, new Payload().u32(bytes).toArray()));
    channel.flush();
  }

  /** Whether both sides still have it open. */
  public synchronized boolean isWritable() {
    return closing == null && !abandoned && channel.isOpen();
  }

  /** Whether all that the guest will send has been read. */
  public synchronized boolean isSpent() {
    return spent || abandoned;
  }

  /** The next data, or null at its end. One thread reads; credit is granted as it does. */
  public @Nullable ByteBuffer read() throws IOException {
    waitUntil(this::isReadable);
    ByteBuffer data;
    int grant = 0;
    synchronized (this) {
      data = received.poll();
      spent = data == null;
      consumed += data == null ? 0 : data.remaining();
      if (consumed >= Channel.WINDOW / 2 && closing == null) {
        grant = consumed;
        guestCredit += grant;
        consumed = 0;
      }
    }
    if (grant > 0 && channel.isOpen()) {
      giveCredit(grant);
    }
    return data;
  }

  /**
   * Returns false when the guest has closed the stream, and so takes no more. One thread writes.
   */
  public boolean write(byte[] data) throws IOException {
    return write(data, 0, data.length);
  }

  public boolean write(byte[] data, int from, int count) throws IOException {
    for (int offset = from; offset < from + count; ) {
      waitUntil(() -> ourCredit > 0 || closing != null);
      int length;
      synchronized (this) {
        if (closing != null || abandoned) {
          return false;
        }
        length = Math.min(Math.min(ourCredit, Frame.MAX_DATA), from + count - offset);
        ourCredit -= length;
      }
      if (!sendUnlessEnded(new Frame(Frame.Type.DATA, id, ByteBuffer.wrap(data, offset, length)))) {
        return false;
      }
      offset += length;
    }
    return true;
  }

  /** No more data will be written. */
  public void end() throws IOException {
    sendUnlessEnded(Frame.of(Frame.Type.END, id, new byte[0]));
  }

  /** Two threads may share a stream, and the agent gives up on a host that writes past its end. */
  private boolean sendUnlessEnded(Frame frame) throws IOException {
    synchronized (sending) {
      if (ended) {
        return false;
      }
      ended = frame.type() == Frame.Type.END;
      channel.send(frame);
      return true;
    }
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
      throw new GuestError(
          errno,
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
    leave(new byte[0]);
  }

  private void leave(byte[] lastWord) throws IOException {
    synchronized (this) {
      if (closing != null || abandoned || !channel.isOpen()) {
        return;
      }
      abandoned = true;
      notifyAll();
    }
    channel.abandon(id, lastWord);
  }

  /** Ends a knock with the reply to its datagram. */
  public void answer(byte[] reply) throws IOException {
    leave(reply);
    channel.flush();
  }

  /** Ends a knock's connection in good order: the program still gets what was written. */
  public void finish() throws IOException {
    answer(new byte[1]);
  }

  /** Ends it at once, unless it is over. */
  public void reset() {
    try {
      answer(new byte[0]);
    } catch (IOException vmGone) {
      // And its connections with it.
    }
  }
}
