package dev.portfire.channel;

import dev.portfire.model.Deadline;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import dev.portfire.profile.Guard;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Many streams over one socket.
 *
 * <p>One reader sorts frames into streams. It never writes and never runs a caller's code. Frames
 * to send are gathered until somebody flushes or blocks, so that a batch costs the guest one wake.
 * Waits here have no limit of their own: {@link #within} ends the whole channel, and so all of
 * them.
 *
 * <p>Locks: a stream's monitor is never held while sending, and the reader never takes the monitor
 * of {@code outgoing}.
 */
public final class Channel implements Closeable {
  /** How much either side may send on a stream before it is given more credit. */
  static final int WINDOW = 256 << 10;

  static final int HELLO_STREAM = 0x50465245;
  static final int VERSION = 1;

  private static final int NONCE_BYTES = 16;
  private static final int MAX_STALE_BYTES = 4 << 20;

  private final SocketChannel socket;
  private final DataInputStream in;
  private final ByteArrayOutputStream outgoing = new ByteArrayOutputStream();
  private final Map<Integer, ChannelStream> streams = new ConcurrentHashMap<>();
  private final AtomicInteger nextStream = new AtomicInteger(1);
  private final CompletableFuture<IOException> ended = new CompletableFuture<>();

  /** Frames that may still come for streams that we have walked away from. */
  private final AtomicLong strayAllowance = new AtomicLong();

  private final Knocks knocks = new Knocks();
  private int capabilities;

  /** Once it is set, nothing more is sent, and what follows its reply is the next channel's. */
  private volatile @Nullable ChannelStream farewell;

  private volatile boolean handedOver;
  private volatile long lastArrival;

  Channel(SocketChannel socket) {
    this(socket, new DataInputStream(new BufferedInputStream(Channels.newInputStream(socket))));
  }

  private Channel(SocketChannel socket, DataInputStream in) {
    this.socket = socket;
    this.in = in;
  }

  /** Greets the agent. The socket belongs to the channel, even when this fails. */
  public static Channel open(SocketChannel socket, Duration limit) throws IOException {
    return begin(new Channel(socket), limit);
  }

  /**
   * Ends every stream, and greets the agent anew on the same socket. No frame is cut in two, as one
   * may be by hanging up, so a VM that is saved now will understand its next hello.
   */
  public Channel renew(Duration limit) throws IOException {
    try (var _ = within(limit, "answer")) {
      ChannelStream last;
      synchronized (outgoing) {
        last = open(Operation.USAGE, new Payload());
        farewell = last;
        flush();
      }
      last.result(Agent.USAGE_BYTES);
    }
    handedOver = true;
    fail(new IOException("the channel was renewed"));
    return begin(new Channel(socket, in), limit);
  }

  private static Channel begin(Channel channel, Duration limit) throws IOException {
    try (var _ = channel.within(limit, "say hello")) {
      channel.greet();
    } catch (IOException e) {
      throw channel.fail(e);
    }
    Thread.ofVirtual().name("channel").start(channel::sortFrames);
    return channel;
  }

  /** A serial port keeps bytes from an earlier connection, so skip to the echo of our nonce. */
  private void greet() throws IOException {
    byte[] payload =
        ByteBuffer.allocate(NONCE_BYTES + 8)
            .put(Ids.randomBytes(NONCE_BYTES))
            .putInt(VERSION)
            .array();
    Frame hello = Frame.of(Frame.Type.HELLO, HELLO_STREAM, payload);
    send(hello);
    flush();
    byte[] expected = Arrays.copyOf(hello.encode(), Frame.HEADER_BYTES + NONCE_BYTES);
    byte[] recent = new byte[expected.length];
    in.readFully(recent);
    for (int skipped = 0; !Arrays.equals(recent, expected); skipped++) {
      if (skipped == MAX_STALE_BYTES) {
        throw new Violation("endless bytes before its hello");
      }
      System.arraycopy(recent, 1, recent, 0, recent.length - 1);
      recent[recent.length - 1] = in.readByte();
    }
    int version = in.readInt();
    capabilities = in.readInt();
    if (version != VERSION) {
      throw new Violation("version " + version);
    }
  }

  /** Ends the channel with a {@link Silence}, unless the result is closed in time. */
  public Watchdog within(Duration limit, String what) {
    return new Watchdog(limit, () -> fail(new Silence(what, limit)));
  }

  /** No operation has the number zero, so its bit says this. */
  boolean isContained() {
    return (capabilities & 1) != 0;
  }

  boolean knows(Operation operation) {
    return (capabilities & (1 << operation.code())) != 0;
  }

  /** An agent that knows no guards would pass over it, which is only right for the usual one. */
  Guard honoured(Guard guard) throws IOException {
    if (!knows(Operation.OBSERVE) && !guard.equals(Guard.USUAL)) {
      throw new IOException("the guest's agent is too old for profiles");
    }
    return guard;
  }

  ChannelStream open(Operation operation, Payload arguments) throws IOException {
    if (!knows(operation)) {
      throw new IOException("the guest's agent is too old for " + operation);
    }
    byte[] request = new Payload().u32(operation.code()).raw(arguments.toArray()).toArray();
    if (request.length > Frame.MAX_OPEN) {
      throw new IOException("a request to " + operation + " is over " + Frame.MAX_OPEN + " bytes");
    }
    int id = nextStream.getAndAdd(2); // even numbers are kept for streams that the guest opens
    var stream = new ChannelStream(this, id, operation);
    streams.put(id, stream);
    send(Frame.of(Frame.Type.OPEN, id, request));
    return stream;
  }

  /** The handler gets a thread for each knock. Without one, all are refused. */
  public void onKnock(Consumer<Knock> handler) {
    knocks.handleWith(handler);
  }

  /** Waits, for so long at most, until what programs sent before they ended has been taken. */
  public void awaitKnocks(Duration limit) throws IOException {
    for (var deadline = Deadline.in(limit);
        !knocks.areSpent() && isOpen() && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(1));
    }
  }

  void abandon(int stream, byte[] lastWord) throws IOException {
    // At worst a window of data, a window of credit, each byte by byte, and a CLOSE are under way.
    strayAllowance.addAndGet(2L * WINDOW + 1);
    if (streams.remove(stream) != null) {
      send(Frame.of(Frame.Type.CLOSE, stream, lastWord));
    }
  }

  void send(Frame frame) throws IOException {
    checkOpen();
    synchronized (outgoing) {
      if (farewell == null) {
        outgoing.writeBytes(frame.encode());
      }
      if (outgoing.size() >= Frame.MAX_DATA) {
        flush();
      }
    }
  }

  public void flush() throws IOException {
    synchronized (outgoing) {
      try {
        for (ByteBuffer batch = ByteBuffer.wrap(outgoing.toByteArray()); batch.hasRemaining(); ) {
          socket.write(batch);
        }
      } catch (IOException e) {
        throw fail(e);
      } finally {
        outgoing.reset();
      }
    }
  }

  private void sortFrames() {
    try {
      while (true) {
        Frame frame = Frame.read(in);
        lastArrival = System.nanoTime();
        ChannelStream stream = streams.get(frame.stream());
        if (frame.type() == Frame.Type.OPEN) {
          knocks.take(frame, this, streams);
        } else if (stream != null) {
          stream.receive(frame);
          if (frame.type() == Frame.Type.CLOSE) {
            streams.remove(frame.stream());
            if (stream.equals(farewell)) {
              return;
            }
          }
        } else if (strayAllowance.decrementAndGet() < 0) {
          throw new Violation("a frame for stream " + frame.stream() + ", which is not open");
        }
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  /** Ends the channel. The first cause stands, and is returned. */
  IOException fail(IOException cause) {
    ended.complete(
        cause instanceof EOFException ? new IOException("the VM hung up", cause) : cause);
    if (!handedOver) {
      Undo.quietly(socket);
    }
    streams.values().forEach(ChannelStream::wake);
    return ended.resultNow();
  }

  void checkOpen() throws IOException {
    if (ended.isDone()) {
      throw ended.resultNow();
    }
  }

  public boolean isOpen() {
    return !ended.isDone();
  }

  /** When the latest frame came, by {@link System#nanoTime}. */
  public long lastArrival() {
    return lastArrival;
  }

  public boolean wasViolated() {
    return ended.isDone() && ended.resultNow() instanceof Violation;
  }

  @Override
  public void close() {
    fail(new IOException("the channel was closed"));
  }
}
