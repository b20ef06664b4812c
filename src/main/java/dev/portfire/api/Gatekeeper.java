package dev.portfire.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.run.Json;
import dev.portfire.run.RunRequest;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Sessions;
import io.netty.channel.ChannelOption;
import io.netty.handler.timeout.IdleStateHandler;
import io.quarkus.arc.All;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.net.impl.ConnectionBase;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Sees every request first, REST and gRPC alike, before any of its body is read. */
@Singleton
public final class Gatekeeper {
  private static final Set<String> OPEN =
      Set.of(
          "/q/health",
          "/q/health/live",
          "/q/health/ready",
          "/q/health/started",
          "/q/openapi",
          "/q/openapi.json",
          "/q/openapi.yaml");

  /** How long a refused client may go on sending. Many read no reply until they are done. */
  private static final long LINGER_MS = 10_000;

  private static final long TRUSTED_IDLE_HOURS = 26;

  private final Core core;
  private final Sessions sessions;
  private final Frontage frontage;
  private final List<Dialect> dialects;
  private final AtomicInteger visitors = new AtomicInteger();
  private volatile Consumer<Visit.Ended> observer = _ -> {};

  Gatekeeper(Core core, Sessions sessions, Frontage frontage, @All List<Dialect> dialects) {
    this.sessions = sessions;
    this.frontage = frontage;
    this.dialects = dialects;
    this.core = core;
  }

  public void observe(Consumer<Visit.Ended> listener) {
    observer = listener;
  }

  /** Lets replies that are under way reach their clients, for so long at most. */
  public void awaitQuiet(Duration limit) throws IOException {
    for (var deadline = Deadline.in(limit); visitors.get() > 0 && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(10));
    }
  }

  /** Serves a page of text to keys that have the scope. */
  public static void serveText(
      RoutingContext context,
      String operation,
      Scope scope,
      String mediaType,
      Supplier<String> text) {
    var _ =
        Exchange.serve(
            context,
            operation,
            new ByteBudget(0),
            0,
            (exchange, _) -> {
              exchange.caller().require(scope);
              Reply reply = exchange.reply(200, mediaType);
              reply.write(text.get().getBytes(UTF_8));
              reply.end();
            });
  }

  void install(@Observes Router router) {
    router.route().order(Integer.MIN_VALUE).handler(this::check);
  }

  private void check(RoutingContext context) {
    HttpServerRequest request = context.request();
    for (Dialect dialect : dialects) {
      if (dialect.claims(String.valueOf(request.path()))) {
        Parley.begin(context, core, receive(context), dialect);
        return;
      }
    }
    boolean onlyAsks = onlyAsks(request);
    if (onlyAsks && frontage.serve(context)) {
      return;
    }
    try {
      if (!onlyAsks || !OPEN.contains(request.path())) {
        admit(context);
      }
      requireUri(request.uri());
      String length = request.getHeader("Content-Length");
      if (length != null
          && !isGrpc(request)
          && Long.parseLong(length) > RunRequest.MAX_BYTES
          && !Routes.isUpload(request.method().name(), request.path())) {
        throw Body.tooLarge(RunRequest.MAX_BYTES);
      }
    } catch (Refusal refusal) {
      refuse(context, refusal);
      return;
    }
    context.next();
  }

  private static void requireUri(String text) {
    try {
      var _ = new URI(text);
    } catch (URISyntaxException e) {
      throw Refusal.invalid("request", "its URL is not valid: " + e.getReason());
    }
  }

  private Visit receive(RoutingContext context) {
    var visit = new Visit(context, core.keys(), sessions, core.relay());
    visitors.incrementAndGet();
    visit.onEnd(
        () -> {
          observer.accept(visit.record(core.audit()));
          visitors.decrementAndGet();
        });
    return visit;
  }

  private void admit(RoutingContext context) {
    Visit visit = receive(context);
    if (!"/q/metrics".equals(context.request().path())) {
      visit.requireFreshKeys();
    }
    visit.charge(
        core.tenants(),
        visit.authenticate(),
        Stream.of("/v1/keys", "/portfire.v1.Keys/")
            .anyMatch(String.valueOf(context.request().path())::startsWith));
    trust(context.request());
    if (isGrpc(context.request())) {
      visit.shareWithGrpc();
    }
  }

  /** Nobody may send a body without a key. */
  private static boolean onlyAsks(HttpServerRequest request) {
    return !isGrpc(request)
        && request.method().name().matches("GET|HEAD")
        && !request.headers().contains("Transfer-Encoding")
        && requireNonNullElse(request.getHeader("Content-Length"), "0").equals("0");
  }

  /** A silent run holds its connection for as long as its own deadline allows. */
  static void trust(HttpServerRequest request) {
    io.netty.channel.Channel channel = ((ConnectionBase) request.connection()).channel();
    if (!channel.config().getOption(ChannelOption.SO_KEEPALIVE)) {
      channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
      channel
          .pipeline()
          .replace(
              IdleStateHandler.class,
              "idle",
              new IdleStateHandler(0, 0, TRUSTED_IDLE_HOURS, TimeUnit.HOURS));
    }
  }

  private static boolean isGrpc(HttpServerRequest request) {
    return String.valueOf(request.getHeader("Content-Type"))
        .toLowerCase(Locale.ROOT)
        .startsWith("application/grpc");
  }

  /** Call it on the request's event loop. */
  static void refuse(RoutingContext context, Refusal refusal) {
    HttpServerRequest request = context.request();
    HttpServerResponse response = context.response();
    Visit.find(context).ifPresent(visit -> visit.wasRefused(refusal));
    if (response.closed() || response.headWritten()) {
      return;
    }
    if (isGrpc(request)) {
      response
          .putHeader("content-type", "application/grpc")
          .putHeader(GrpcErrors.CODE.name(), refusal.code().word())
          .putHeader("grpc-status", Integer.toString(GrpcErrors.codeOf(refusal.code()).value()))
          .putHeader("grpc-message", refusal.getMessage())
          .end();
    } else {
      if (refusal.code().isRetryable()) {
        response.putHeader("Retry-After", "1");
      }
      if (refusal.code() == ErrorCode.UNAUTHENTICATED) {
        response.putHeader("WWW-Authenticate", "Bearer");
      }
      response
          .setStatusCode(refusal.code().status())
          .putHeader("Content-Type", Problem.MEDIA_TYPE)
          .end(Buffer.buffer(Json.tree(Problem.of(refusal)).toString()));
    }
    discardBody(context);
  }

  static void discardBody(RoutingContext context) {
    HttpServerRequest request = context.request();
    if (request.isEnded()) {
      return;
    }
    long timer =
        context
            .vertx()
            .setTimer(
                LINGER_MS,
                _ -> {
                  if (request.version() == HttpVersion.HTTP_2) {
                    context.response().reset();
                  } else {
                    request.connection().close();
                  }
                });
    request
        .handler(_ -> {})
        .exceptionHandler(_ -> {})
        .endHandler(_ -> context.vertx().cancelTimer(timer))
        .resume();
  }
}
