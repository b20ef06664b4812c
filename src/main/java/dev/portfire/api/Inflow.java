package dev.portfire.api;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/** A request's body, read as it arrives. The client is held back while the reader lags. */
final class Inflow extends InputStream {
  /** For the next bytes. */
  static final Duration PATIENCE = Duration.ofMinutes(10);

  private static final int MOST_HELD = 512 << 10;

  private final HttpServerRequest request;
  private final Context eventLoop;
  private final Deque<Buffer> held = new ArrayDeque<>();
  private int heldBytes;
  private int position;
  private boolean begun;
  private boolean flowing;
  private boolean ended;
  private boolean broken;

  /** Call it on the request's event loop. Nothing is asked of the client until the first read. */
  Inflow(RoutingContext context) {
    request = context.request();
    eventLoop = context.vertx().getOrCreateContext();
    ended = request.isEnded();
    if (!ended) {
      request
          .pause()
          .handler(this::take)
          .endHandler(_ -> finish(false))
          .exceptionHandler(_ -> finish(true));
    }
    context.addEndHandler(_ -> finish(true));
  }

  synchronized boolean hasBegun() {
    return begun;
  }

  static Refusal stalled() {
    return new Refusal(
        ErrorCode.REQUEST_TIMEOUT, "no more of the upload came for " + PATIENCE.toSeconds() + " s");
  }

  private synchronized void take(Buffer data) {
    if (data.length() > 0) {
      held.add(data);
    }
    heldBytes += data.length();
    if (heldBytes >= MOST_HELD || held.size() >= MOST_HELD >> 8) {
      flowing = false;
      request.pause();
    }
    notifyAll();
  }

  private synchronized void finish(boolean badly) {
    broken |= badly && !ended;
    ended = true;
    notifyAll();
  }

  private void askForMore() {
    boolean first = !begun;
    begun = flowing = true;
    eventLoop.runOnContext(
        _ -> {
          if (first && "100-continue".equalsIgnoreCase(request.getHeader("Expect"))) {
            request.response().writeContinue();
          }
          request.resume();
        });
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public synchronized int read(byte[] into, int from, int most) throws IOException {
    if (!flowing && !ended && heldBytes < MOST_HELD / 2 && held.size() < MOST_HELD >> 9) {
      askForMore();
    }
    for (var deadline = Deadline.in(PATIENCE); held.isEmpty() && !ended; ) {
      if (deadline.hasPassed()) {
        throw stalled();
      }
      try {
        wait(deadline.left().toMillis() + 1);
      } catch (InterruptedException e) {
        throw Waits.interrupted();
      }
    }
    if (broken) {
      throw new IOException("the upload was cut off");
    }
    int count = 0;
    while (count < most && !held.isEmpty()) {
      int length = Math.min(most - count, held.element().length() - position);
      held.element().getBytes(position, position + length, into, from + count);
      count += length;
      position += length;
      if (position == held.element().length()) {
        held.remove();
        position = 0;
      }
    }
    heldBytes -= count;
    return count == 0 && most > 0 ? -1 : count;
  }
}
