package dev.portfire.api;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.MapMaker;
import dev.portfire.model.Place;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpClosedException;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.HostAndPort;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One HTTP call on its way to another host, and the reply on its way back. Each goes at its
 * reader's pace.
 */
final class Forwarding {
  private static final Pattern OF_ONE_HOP =
      Pattern.compile(
          "(?i):.*|connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|http2-settings|expect");

  /** For a connection that was being closed when the pool gave it out. */
  private static final int ATTEMPTS = 8;

  /**
   * The call that has each connection. The pool gives one to the next call as soon as a reply has
   * been read from it, which may be long before that reply's client has taken it or hung up.
   */
  private static final ConcurrentMap<HttpConnection, Object> HOLDERS =
      new MapMaker().weakKeys().makeMap();

  private static final Object CLOSING = new Object();

  private final Object hold = new Object();
  private final RoutingContext context;
  private final @Nullable Buffer body;
  private final Map<String, String> trail;
  private final boolean secure;
  private final CompletableFuture<Void> done = new CompletableFuture<>();

  /** Taken by whoever answers the client: the other host, or a refusal of ours. */
  private final AtomicBoolean answered = new AtomicBoolean();

  private volatile @Nullable HttpClientRequest onward;
  private volatile boolean sentWhole;

  Forwarding(
      RoutingContext context, @Nullable Buffer body, Map<String, String> trail, boolean secure) {
    this.context = context;
    this.body = body;
    this.trail = trail;
    this.secure = secure;
  }

  CompletableFuture<Void> done() {
    return done;
  }

  /** Returns false if the reply has begun. */
  boolean giveUp() {
    return !answered.getAndSet(true);
  }

  boolean mayHaveActed() {
    return onward != null && !context.request().method().equals(HttpMethod.GET);
  }

  private static MultiMap passing(MultiMap from) {
    MultiMap headers = MultiMap.caseInsensitiveMultiMap();
    from.forEach(
        (name, value) -> {
          if (!OF_ONE_HOP.matcher(name).matches()) {
            headers.add(name, value);
          }
        });
    return headers;
  }

  /** On the call's event loop, as is all that follows. */
  void begin(HttpClient client, Place place) {
    HttpServerRequest request = context.request();
    MultiMap headers =
        passing(request.headers()).set("X-Forwarded-Proto", secure ? "https" : "http");
    trail.forEach(headers::set);
    HostAndPort authority = request.authority();
    if (authority != null) {
      headers.set("Host", authority.host() + (authority.port() < 0 ? "" : ":" + authority.port()));
    }
    context.addEndHandler(
        end -> {
          if (end.failed()) {
            done.completeExceptionally(new IOException("its client hung up"));
          }
        });
    open(
            client,
            ATTEMPTS,
            new RequestOptions()
                .setMethod(request.method())
                .setHost(place.host())
                .setPort(place.port())
                .setURI(request.uri())
                .setHeaders(headers))
        .compose(this::send)
        .compose(this::answer)
        .onComplete(
            _ -> {
              done.complete(null);
              if (!sentWhole) {
                abort();
              }
            },
            done::completeExceptionally);
  }

  private Future<HttpClientRequest> open(HttpClient client, int attempts, RequestOptions options) {
    return client
        .request(options)
        .compose(this::takeConnection)
        .recover(
            failure ->
                failure instanceof HttpClosedException && attempts > 1
                    ? open(client, attempts - 1, options)
                    : Future.failedFuture(failure));
  }

  private Future<HttpClientRequest> takeConnection(HttpClientRequest request) {
    request.exceptionHandler(_ -> {});
    return HOLDERS
            .merge(request.connection(), hold, (last, next) -> last.equals(CLOSING) ? last : next)
            .equals(hold)
        ? Future.succeededFuture(request)
        : Future.failedFuture(new HttpClosedException("its connection was being closed"));
  }

  private Future<HttpClientResponse> send(HttpClientRequest request) {
    if (answered.get() || context.response().closed()) {
      request.reset();
      return Future.failedFuture("it was given up");
    }
    onward = request;
    HttpServerRequest from = context.request();
    if (body != null || from.isEnded()) {
      sentWhole = true;
      return request.send(requireNonNullElse(body, Buffer.buffer()));
    }
    if ("100-continue".equalsIgnoreCase(from.getHeader("Expect"))) {
      context.response().writeContinue();
    }
    request.setChunked(!request.headers().contains("Content-Length")).sendHead();
    from.pipe().endOnFailure(false).to(request).onSuccess(_ -> sentWhole = true);
    return request.response();
  }

  private Future<Void> answer(HttpClientResponse reply) {
    if (answered.getAndSet(true)) {
      return Future.failedFuture("it was given up");
    }
    HttpServerResponse response = context.response().setStatusCode(reply.statusCode());
    response.headers().setAll(passing(reply.headers()));
    if (!response.headers().contains("Content-Length") && reply.statusCode() != 204) {
      response.setChunked(true).write(Buffer.buffer());
    }
    return reply.pipe().endOnFailure(false).to(response);
  }

  /** The other host sees a client that hangs up. */
  void abort() {
    Optional.ofNullable(onward)
        .map(HttpClientRequest::connection)
        .filter(connection -> HOLDERS.replace(connection, hold, CLOSING))
        .ifPresent(HttpConnection::close);
  }
}
