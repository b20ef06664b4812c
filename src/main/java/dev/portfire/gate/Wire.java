package dev.portfire.gate;

import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketImpl;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One side of a connection. It can be read ahead, and is a socket only so that TLS can lie on it.
 */
@SuppressWarnings("UnsynchronizedOverridesSynchronized")
final class Wire extends Socket {
  static final int PIECE = 64 << 10;

  /** What is underneath. */
  interface Ends {
    /** Never empty, good until the next call, and null at the end. */
    @Nullable ByteBuffer read() throws IOException;

    void write(byte[] data, int offset, int length) throws IOException;

    /** No more will be written. */
    void end() throws IOException;

    /** Wakes whoever is blocked. */
    void abort();
  }

  /** Is told of bytes before they pass, and may refuse them. */
  interface Count {
    void add(int bytes) throws Denied;
  }

  private final Ends ends;
  private final Input input = new Input();
  private volatile boolean ended;
  private volatile boolean closed;

  Wire(Ends ends) throws SocketException {
    super((SocketImpl) null);
    this.ends = ends;
  }

  static Wire toGuest(ChannelStream stream) throws SocketException {
    return new Wire(
        new Ends() {
          @Override
          public @Nullable ByteBuffer read() throws IOException {
            return stream.read();
          }

          @Override
          public void write(byte[] data, int offset, int length) throws IOException {
            if (!stream.write(data, offset, length)) {
              throw new SocketException("the program hung up");
            }
            stream.flush();
          }

          @Override
          public void end() throws IOException {
            if (stream.isWritable()) {
              stream.end();
              stream.flush();
            }
          }

          @Override
          public void abort() {
            stream.reset();
          }
        });
  }

  static Wire toServer(Socket socket, Count sent, Count received) throws IOException {
    InputStream in = socket.getInputStream();
    OutputStream out = socket.getOutputStream();
    byte[] buffer = new byte[PIECE];
    return new Wire(
        new Ends() {
          @Override
          public @Nullable ByteBuffer read() throws IOException {
            int length = in.read(buffer);
            if (length < 0) {
              return null;
            }
            received.add(length);
            return ByteBuffer.wrap(buffer, 0, length);
          }

          @Override
          public void write(byte[] data, int offset, int length) throws IOException {
            sent.add(length);
            out.write(data, offset, length);
          }

          @Override
          public void end() throws IOException {
            socket.shutdownOutput();
          }

          @Override
          public void abort() {
            Undo.quietly(socket);
          }
        });
  }

  /** All that has come and is unread: at least so many bytes, unless the end came first. */
  byte[] peek(int least) throws IOException {
    return input.peek(least);
  }

  /** Is done once a read would not block. */
  CompletableFuture<Void> arrival() {
    return CompletableFuture.runAsync(
        () -> {
          try {
            input.peek(1);
          } catch (IOException e) {
            // The next read throws it again.
          }
        },
        Thread::startVirtualThread);
  }

  private final class Input extends InputStream {
    private ByteBuffer unread = ByteBuffer.allocate(0);
    private @Nullable IOException failure;
    private boolean atEnd;

    private boolean fill(int least) throws IOException {
      while (unread.remaining() < least && !atEnd) {
        if (failure != null) {
          throw failure;
        }
        byte[] kept = copy();
        unread = ByteBuffer.wrap(kept);
        try {
          ByteBuffer more = ends.read();
          if (more == null) {
            atEnd = true;
          } else {
            unread =
                kept.length == 0
                    ? more
                    : ByteBuffer.allocate(kept.length + more.remaining())
                        .put(kept)
                        .put(more)
                        .flip();
          }
        } catch (IOException e) {
          failure = e;
        }
      }
      return unread.hasRemaining();
    }

    private byte[] copy() {
      byte[] bytes = new byte[unread.remaining()];
      unread.duplicate().get(bytes);
      return bytes;
    }

    synchronized byte[] peek(int least) throws IOException {
      fill(least);
      return copy();
    }

    @Override
    public synchronized int read() throws IOException {
      return fill(1) ? Byte.toUnsignedInt(unread.get()) : -1;
    }

    @Override
    public synchronized int read(byte[] into, int offset, int most) throws IOException {
      if (most > 0 && !fill(1)) {
        return -1;
      }
      int length = Math.min(most, unread.remaining());
      unread.get(into, offset, length);
      return length;
    }
  }

  @Override
  public InputStream getInputStream() {
    return input;
  }

  @Override
  public OutputStream getOutputStream() {
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void write(byte[] data, int offset, int length) throws IOException {
        ends.write(data, offset, length);
      }
    };
  }

  @Override
  public void shutdownOutput() throws IOException {
    if (!ended) {
      ended = true;
      ends.end();
    }
  }

  @Override
  public boolean isOutputShutdown() {
    return ended;
  }

  @Override
  public void shutdownInput() {}

  @Override
  public void close() {
    closed = true;
    ends.abort();
  }

  @Override
  public boolean isClosed() {
    return closed;
  }

  @Override
  public boolean isConnected() {
    return true;
  }

  @Override
  public InetAddress getInetAddress() {
    return Destination.LOCALHOST;
  }

  @Override
  public int getPort() {
    return 0;
  }

  @Override
  public int getSoLinger() {
    return -1;
  }

  @Override
  public int getSoTimeout() {
    return 0;
  }

  @Override
  public void setSoTimeout(int milliseconds) {}

  @Override
  public String toString() {
    return "a wire";
  }
}
