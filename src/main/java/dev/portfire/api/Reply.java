package dev.portfire.api;

import dev.portfire.model.Waits;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;

/** A response that a virtual thread writes to, at the client's pace. A short one is sent whole. */
public final class Reply extends OutputStream {
  private static final int CHUNK = 64 << 10;

  /** For a client to take one chunk. */
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private final HttpServerResponse response;
  private final Runnable onEnd;
  private Buffer pending = Buffer.buffer();

  Reply(HttpServerResponse response, String mediaType, Runnable onEnd) {
    this.onEnd = onEnd;
    this.response =
        response.putHeader("Content-Type", mediaType).putHeader("Cache-Control", "no-store");
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    pending.appendBytes(bytes, offset, length);
    if (pending.length() >= CHUNK) {
      flush();
    }
  }

  /** With nothing pending, it sends the headers. */
  @Override
  public void flush() throws IOException {
    if (!response.headWritten()) {
      response.setChunked(true);
    }
    await(response.write(pending));
    pending = Buffer.buffer();
  }

  public void end() throws IOException {
    onEnd.run();
    await(response.end(pending));
  }

  private static void await(io.vertx.core.Future<Void> written) throws IOException {
    Waits.get(written.toCompletionStage().toCompletableFuture(), PATIENCE, "writing to the client");
  }
}
