package dev.portfire.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.sandbox.Client;
import dev.portfire.tenant.Caller;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.HostAndPort;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call in a {@link Dialect}, under the same rates, budget and audit as any other. */
public final class Parley {
  private static final int MAX_PARAMETERS = 64;

  private final RoutingContext context;
  private final Core core;
  private final Visit visit;
  private final Inflow body;
  private final CompletableFuture<Boolean> hungUp = new CompletableFuture<>();
  private @Nullable Client client;

  /** In a fleet, the whole body, in case the call must be passed on. */
  private byte @Nullable [] read;

  private Parley(RoutingContext context, Core core, Visit visit) {
    this.context = context;
    this.core = core;
    this.visit = visit;
    body = new Inflow(context);
    context.addEndHandler(
        end -> {
          if (end.failed()) {
            hungUp.complete(true);
          }
        });
  }

  /** Call it on the request's event loop. */
  static void begin(RoutingContext context, Core core, Visit visit, Dialect dialect) {
    var call = new Parley(context, core, visit);
    Context eventLoop = context.vertx().getOrCreateContext();
    Thread.startVirtualThread(
        () -> {
          call.attempt(dialect, eventLoop);
          eventLoop.runOnContext(
              _ -> {
                if (context.response().ended()) {
                  Gatekeeper.discardBody(context);
                } else {
                  context.response().reset();
                }
              });
        });
  }

  private void serveOrForward(Dialect dialect, Context eventLoop)
      throws IOException, InterruptedException {
    try {
      dialect.serve(this);
    } catch (Refusal refusal) {
      Relay relay = visit.relay();
      if (refusal.place() == null
          || relay == null
          || context.response().headWritten()
          || (read == null && body.hasBegun())) {
        throw refusal;
      }
      relay.forward(context, eventLoop, refusal, read == null ? null : Buffer.buffer(read));
    }
  }

  private void attempt(Dialect dialect, Context eventLoop) {
    try {
      try {
        serveOrForward(dialect, eventLoop);
      } catch (InterruptedException | RuntimeException e) {
        if (!context.response().closed()) {
          Refusal refusal = Refusal.from(e);
          wasRefused(refusal);
          if (!context.response().headWritten()) {
            dialect.refuse(this, refusal);
          }
        }
      }
    } catch (IOException clientGone) {
      // Nobody is left to tell.
    } finally {
      if (client != null) {
        client.memory().close();
      }
    }
  }

  /** Its name in the metrics. */
  public void isFor(String operation) {
    visit.isFor(operation);
  }

  /** For a refusal that is told within a reply. */
  public void wasRefused(Refusal refusal) {
    visit.wasRefused(refusal);
  }

  /** By its key. */
  public void admit() {
    admit(visit::authenticate);
  }

  /** The proof throws a refusal if there is none. */
  public void admit(Supplier<Caller> proof) {
    visit.requireFreshKeys();
    Caller caller = visit.authenticate(proof);
    visit.charge(core.tenants(), caller, false);
    Gatekeeper.trust(context.request());
    client = new Client(caller, core.budget().open(caller.tenant()), hungUp);
  }

  public Client client() {
    return requireNonNull(client, "the caller has not been admitted");
  }

  public String method() {
    return context.request().method().name();
  }

  /** As it was sent. */
  public String path() {
    return String.valueOf(context.request().path());
  }

  /** As the client wrote it, with its scheme. A proxy may say that it ended TLS. */
  public String origin() {

    HostAndPort host = context.request().authority();
    return (visit.isSecure() ? "https://" : "http://")
        + (host == null ? "" : host.host() + (host.port() < 0 ? "" : ":" + host.port()));
  }

  public Optional<String> header(String name) {
    return Optional.ofNullable(context.request().getHeader(name));
  }

  public Credentials credentials() {
    return Credentials.of(context.request().headers()::getAll);
  }

  public Iterable<Map.Entry<String, String>> headers() {
    return context.request().headers();
  }

  /** Values of one name are joined by commas. */
  public Map<String, String> query() {
    try {
      return new QueryStringDecoder(context.request().uri(), UTF_8, true, MAX_PARAMETERS, true)
          .parameters().entrySet().stream()
              .collect(toMap(Map.Entry::getKey, pair -> String.join(",", pair.getValue())));
    } catch (IllegalArgumentException e) {
      throw Refusal.invalid("request", "its query is not valid");
    }
  }

  /** As it comes, of any size. */
  public InputStream body() {
    requireNonNull(client, "the caller has not been admitted");
    return body;
  }

  /** All of it, charged to the tenant. */
  public byte[] body(int limit) throws IOException {
    var whole = new ByteArrayOutputStream();
    byte[] piece = new byte[8192];
    for (int length; (length = body().read(piece)) >= 0; ) {
      if (length > limit - whole.size()) {
        throw Body.tooLarge(limit);
      }
      client().memory().grow(length);
      whole.write(piece, 0, length);
    }
    byte[] all = whole.toByteArray();
    read = visit.relay() == null ? null : all;
    return all;
  }

  public void setHeader(String name, String value) {
    context.response().putHeader(name, value);
  }

  /** Until it has been flushed, another can take its place. */
  public Reply reply(int status, String mediaType) {
    setHeader("X-Content-Type-Options", "nosniff");
    return new Reply(context.response().setStatusCode(status), mediaType, visit::wasAnswered);
  }

  /** As the native API does. */
  public void sendProblem(Refusal refusal) throws IOException {
    if (refusal.code().isRetryable()) {
      setHeader("Retry-After", "1");
    }
    send(
        refusal.code().status(),
        Problem.MEDIA_TYPE,
        Json.tree(Problem.of(refusal)).toString().getBytes(UTF_8));
  }

  public void send(int status, String mediaType, byte[] content) throws IOException {
    Reply reply = reply(status, mediaType);
    reply.write(content);
    reply.end();
  }
}
