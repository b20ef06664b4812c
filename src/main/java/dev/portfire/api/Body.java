package dev.portfire.api;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.ByteBudget;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Enumeration;
import java.util.concurrent.CompletableFuture;

/** Reads a request's body, bounded in size and time, and charged to the queue as it arrives. */
final class Body {
  private static final Duration LONGEST = Duration.ofMinutes(5);

  private Body() {}

  static Refusal tooLarge(int limit) {
    return new Refusal(
        ErrorCode.REQUEST_TOO_LARGE, "the request is over " + (limit >> 20) + " MiB");
  }

  /** Call it on the request's event loop. The future fails with a {@link Refusal}. */
  static CompletableFuture<InputStream> read(
      RoutingContext context, int limit, ByteBudget.Share memory) {
    HttpServerRequest request = context.request();
    var body = new CompletableFuture<InputStream>();
    var chunks = new Chunks();
    if (request.isEnded()) {
      return CompletableFuture.completedFuture(InputStream.nullInputStream());
    }
    long timer =
        context
            .vertx()
            .setTimer(
                LONGEST.toMillis(),
                _ ->
                    body.completeExceptionally(
                        new Refusal(
                            ErrorCode.REQUEST_TIMEOUT,
                            "the request took over " + LONGEST.toSeconds() + " s to arrive")));
    var _ = body.whenComplete((_, _) -> context.vertx().cancelTimer(timer));
    request.handler(
        data -> {
          try {
            if (body.isDone()) {
              return;
            }
            if (data.length() > limit - chunks.length) {
              throw tooLarge(limit);
            }
            memory.grow(data.length());
            chunks.add(data.getBytes());
          } catch (Refusal refusal) {
            body.completeExceptionally(refusal);
          }
        });
    request.exceptionHandler(
        e ->
            body.completeExceptionally(
                Refusal.invalid("request", "was cut off: " + Text.cause(e))));
    request.endHandler(_ -> body.complete(chunks.drain()));
    if ("100-continue".equalsIgnoreCase(request.getHeader("Expect"))) {
      context.response().writeContinue();
    }
    request.resume();
    return body;
  }

  /** Blocks of one size, however finely the client cut its body. Each is let go once it is read. */
  private static final class Chunks {
    private static final int BLOCK = 64 << 10;

    final Deque<InputStream> blocks = new ArrayDeque<>();
    final ByteArrayOutputStream last = new ByteArrayOutputStream();
    int length;

    void add(byte[] data) {
      length += data.length;
      last.writeBytes(data);
      if (last.size() >= BLOCK) {
        endBlock();
      }
    }

    private void endBlock() {
      blocks.add(new ByteArrayInputStream(last.toByteArray()));
      last.reset();
    }

    @SuppressWarnings("JdkObsolete") // SequenceInputStream takes nothing else
    InputStream drain() {
      endBlock();
      return new SequenceInputStream(
          new Enumeration<InputStream>() {
            @Override
            public boolean hasMoreElements() {
              return !blocks.isEmpty();
            }

            @Override
            public InputStream nextElement() {
              return blocks.remove();
            }
          });
    }
  }
}
