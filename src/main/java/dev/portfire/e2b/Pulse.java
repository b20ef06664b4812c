package dev.portfire.e2b;

import dev.portfire.api.Reply;
import dev.portfire.model.Watchdog;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A reply that is flushed with each message, and says something harmless when it has been silent.
 */
final class Pulse implements Closeable {
  private final Reply reply;
  private @Nullable Watchdog next;
  private Duration every = Duration.ZERO;
  private byte[] beat = new byte[0];
  private boolean begun;
  private boolean closed;

  Pulse(Reply reply) {
    this.reply = reply;
  }

  /** From the next message on. */
  synchronized void beatWith(byte[] message, Duration silence) {
    beat = message.clone();
    every = silence;
  }

  synchronized void send(byte[] message) throws IOException {
    if (closed) {
      return;
    }
    begun = true;
    reply.write(message);
    reply.flush();
    if (next != null) {
      next.close();
    }
    next = every.isZero() ? null : new Watchdog(every, this::beat);
  }

  synchronized void beat() {
    try {
      send(beat);
    } catch (IOException clientGone) {
      close();
    }
  }

  /** Returns whether it has begun. If not, another reply can take its place. */
  synchronized boolean closeUnlessBegun() {
    closed |= !begun;
    return begun;
  }

  synchronized void end(byte[] last) throws IOException {
    close();
    reply.write(last);
    reply.end();
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (next != null) {
      next.close();
    }
  }
}
