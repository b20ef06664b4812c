package dev.portfire.api;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One REST call: begun on its event loop, and carried out on a virtual thread. */
final class Exchange {
  /** What a call does once its body is here. */
  interface Work {
    void run(Exchange exchange, InputStream body) throws IOException, InterruptedException;
  }

  private final RoutingContext context;
  private final Context eventLoop;
  private final ByteBudget.Share memory;
  private final CompletableFuture<Boolean> hungUp = new CompletableFuture<>();

  private @Nullable Copy copy;

  private Exchange(RoutingContext context, ByteBudget budget) {
    this.context = context;
    this.eventLoop = context.vertx().getOrCreateContext();
    this.memory = budget.open(Visit.of(context).tenant());
    context.addEndHandler(
        end -> {
          if (end.failed()) {
            hungUp.complete(true);
          }
        });
  }

  /** The stage is done when the response has been written, or given up. */
  static CompletionStage<Void> serve(
      RoutingContext context, String operation, ByteBudget budget, int bodyLimit, Work work) {
    return serve(context, operation, budget, memory -> Body.read(context, bodyLimit, memory), work);
  }

  /** The work begins at once, and reads the body as it comes. */
  static CompletionStage<Void> serveUpload(
      RoutingContext context, String operation, ByteBudget budget, Work work) {
    return serve(
        context,
        operation,
        budget,
        _ -> CompletableFuture.completedFuture(new Inflow(context)),
        work);
  }

  private static CompletionStage<Void> serve(
      RoutingContext context,
      String operation,
      ByteBudget budget,
      Function<ByteBudget.Share, CompletableFuture<InputStream>> reader,
      Work work) {
    Visit.of(context).isFor(operation);
    var exchange = new Exchange(context, budget);
    var done = new CompletableFuture<Void>();
    CompletableFuture<InputStream> body = reader.apply(exchange.memory);
    exchange.onHangUp(() -> body.completeExceptionally(Refusal.invalid("request", "was cut off")));
    Thread.startVirtualThread(
        () -> {
          Optional<Refusal> refusal = exchange.attempt(work, body);
          exchange.eventLoop.runOnContext(
              _ -> {
                refusal.ifPresent(cause -> Gatekeeper.refuse(context, cause));
                if (!context.response().ended()) {
                  context.response().reset();
                } else if (refusal.isEmpty()) {
                  Gatekeeper.discardBody(context);
                }
                done.complete(null);
              });
        });
    return done;
  }

  private Optional<Refusal> attempt(Work work, CompletableFuture<InputStream> body) {
    try (memory) {
      runOrForward(work, body.get());
      return Optional.empty();
    } catch (ExecutionException e) {
      return Optional.of(Refusal.from(requireNonNullElse(e.getCause(), e)));
    } catch (IOException clientGone) {
      return Optional.empty();
    } catch (InterruptedException | RuntimeException e) {
      return context.response().closed() ? Optional.empty() : Optional.of(Refusal.from(e));
    }
  }

  private void runOrForward(Work work, InputStream body) throws IOException, InterruptedException {
    Relay relay = Visit.of(context).relay();
    if (relay == null) {
      work.run(this, body);
      return;
    }
    copy = body instanceof Inflow ? null : new Copy(body);
    try {
      work.run(this, requireNonNullElse(copy, body));
    } catch (Refusal refusal) {
      Buffer whole = copy == null ? null : copy.whole();
      if (refusal.place() == null
          || context.response().headWritten()
          || (body instanceof Inflow upload ? upload.hasBegun() : whole == null)) {
        throw refusal;
      }
      relay.forward(context, eventLoop, refusal, whole);
    }
  }

  /** Keeps what is read of a body, for as long as its call could still be passed on. */
  private static final class Copy extends InputStream {
    private final InputStream body;
    private @Nullable Buffer read = Buffer.buffer();

    Copy(InputStream body) {
      this.body = body;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] into, int from, int most) throws IOException {
      int count = body.read(into, from, most);
      if (read != null && count > 0) {
        read.appendBytes(into, from, count);
      }
      return count;
    }

    @Nullable Buffer whole() throws IOException {
      return read == null ? null : read.appendBytes(body.readAllBytes());
    }
  }

  Caller caller() {
    return Visit.of(context).authenticate();
  }

  ByteBudget.Share memory() {
    return memory;
  }

  void onHangUp(Runnable action) {
    var _ = hungUp.thenRun(action);
  }

  CompletableFuture<?> hungUp() {
    return hungUp;
  }

  /** Since the request arrived. */
  Duration age() {
    return Visit.of(context).age();
  }

  Format format() {
    return Format.of(context);
  }

  @Nullable String header(String name) {
    return context.request().getHeader(name);
  }

  void header(String name, String value) {
    if (copy != null
        && name.equals(RestApi.RUN_ID)) { // a run may last long, and its request be large
      copy.read = null;
    }
    context.response().putHeader(name, value);
  }

  Reply reply(int status, String mediaType) {
    return new Reply(
        context.response().setStatusCode(status), mediaType, Visit.of(context)::wasAnswered);
  }

  void send(int status, Object value) throws IOException {
    Reply reply = reply(status, Format.RESULT.mediaType());
    Json.write(value, reply);
    reply.write('\n');
    reply.end();
  }
}
