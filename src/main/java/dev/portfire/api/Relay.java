package dev.portfire.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.fleet.Fleet;
import dev.portfire.fleet.Peers;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Place;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import io.quarkus.vertx.http.runtime.VertxHttpRecorder;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import io.vertx.ext.web.RoutingContext;
import java.io.Closeable;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Passes calls on to the host that can answer them, and takes those that others pass on. A call
 * keeps its own credentials, which that host checks again. It counts against its tenant's rate
 * where it first arrives, and enters the audit log where it is answered.
 */
public final class Relay implements Closeable {
  static final String HOPS = "portfire-hops";
  static final String CLIENT = "portfire-client";

  /** A sandbox may move while its call is on the way. */
  private static final int MAX_HOPS = 3;

  private static final int MAX_CONNECTIONS = 4096;
  private static final Duration LOOK_AGAIN = Duration.ofSeconds(2);

  private final Fleet fleet;
  private final Peers peers;
  private final Set<HttpConnection> fromPeers = ConcurrentHashMap.newKeySet();
  private final Cache<String, Boolean> standing =
      CacheBuilder.newBuilder().expireAfterWrite(LOOK_AGAIN).build();
  private final GrpcRelay grpc = new GrpcRelay(this);
  private final AtomicInteger underWay = new AtomicInteger();
  private final Undo parts = new Undo();
  private volatile @Nullable HttpClient client;

  public Relay(Fleet fleet, Peers peers) {
    this.fleet = fleet;
    this.peers = peers;
  }

  Fleet fleet() {
    return fleet;
  }

  Peers peers() {
    return peers;
  }

  GrpcRelay grpc() {
    return grpc;
  }

  /** Serves the daemon's own routes to its peers as well. */
  public void listen(Vertx vertx, String host, int port) throws IOException {
    client =
        vertx.createHttpClient(
            new HttpClientOptions()
                .setSsl(true)
                .setEnabledSecureTransportProtocols(Set.of(Peers.PROTOCOL))
                .setKeyCertOptions(KeyCertOptions.wrap(peers.identity()))
                .setTrustOptions(TrustOptions.wrap(peers.trust()))
                .setVerifyHost(false)
                .setConnectTimeout((int) Peers.CONNECTING.toMillis())
                .setMaxChunkSize(64 << 10)
                .setMaxHeaderSize(64 << 10),
            new PoolOptions().setHttp1MaxSize(MAX_CONNECTIONS));
    var options =
        new HttpServerOptions()
            .setSsl(true)
            .setUseAlpn(true)
            .setClientAuth(ClientAuth.REQUIRED)
            .setEnabledSecureTransportProtocols(Set.of(Peers.PROTOCOL))
            .setKeyCertOptions(KeyCertOptions.wrap(peers.identity()))
            .setTrustOptions(TrustOptions.wrap(peers.trust()))
            .setTcpKeepAlive(true)
            .setMaxInitialLineLength(16 << 10)
            .setMaxHeaderSize(64 << 10)
            .setMaxChunkSize(64 << 10);
    options.getInitialSettings().setMaxConcurrentStreams(MAX_CONNECTIONS);
    HttpServer server =
        vertx
            .createHttpServer(options)
            .connectionHandler(
                connection ->
                    fromPeers.add(connection.closeHandler(_ -> fromPeers.remove(connection))))
            .exceptionHandler(_ -> {})
            .requestHandler(VertxHttpRecorder.getRootHandler());
    Waits.get(
        server.listen(port, host).toCompletionStage().toCompletableFuture(),
        Duration.ofMinutes(1),
        "listening for other hosts");
    parts.own(server::close);
    parts.own(grpc);
  }

  boolean isFromPeer(HttpServerRequest request) {
    return fromPeers.contains(request.connection());
  }

  /**
   * What a call that goes on must say of its way so far. It is refused if that has been too long.
   */
  Map<String, String> trail(Visit visit, Refusal elsewhere) {
    if (visit.hops() >= MAX_HOPS || client == null) {
      throw new Refusal(elsewhere.code(), elsewhere.getMessage());
    }
    return Map.of(HOPS, Integer.toString(visit.hops() + 1), CLIENT, visit.peer());
  }

  /**
   * Returns when the client has the whole reply. Until that begins, a failure is a refusal.
   *
   * @param body all of it, or null if none of it has been read
   */
  void forward(RoutingContext context, Context eventLoop, Refusal elsewhere, @Nullable Buffer body)
      throws IOException {
    Visit visit = Visit.of(context);
    Place place = requireNonNull(elsewhere.place());
    var errand = new Forwarding(context, body, trail(visit, elsewhere), visit.isSecure());
    visit.isPassedOn(true);
    eventLoop.runOnContext(_ -> errand.begin(requireNonNull(client), place));
    try {
      await(errand.done(), place);
    } catch (IOException e) {
      eventLoop.runOnContext(_ -> errand.abort());
      if (!errand.giveUp()) {
        throw e;
      }
      visit.isPassedOn(false);
      throw failure(errand.mayHaveActed(), e);
    }
  }

  static Refusal failure(boolean mayHaveActed, Throwable cause) {
    return mayHaveActed
        ? new Refusal(
            ErrorCode.VM_LOST,
            "the host that had the call was lost, and it may have taken effect: "
                + Text.cause(cause))
        : new Refusal(
            ErrorCode.VM_UNAVAILABLE,
            "the host for this call does not answer just now: " + Text.cause(cause));
  }

  /** A call may be silent for a day, but not past its host's lease or this one's. */
  void await(CompletableFuture<?> done, Place place) throws IOException {
    underWay.incrementAndGet();
    try {
      watch(done, place);
    } finally {
      underWay.decrementAndGet();
    }
  }

  /**
   * A run that was passed on ends with its connection, so a daemon that stops waits for those too.
   */
  public void awaitQuiet(Deadline deadline) throws IOException {
    while (underWay.get() > 0 && !deadline.hasPassed()) {
      Waits.sleep(Duration.ofMillis(10));
    }
  }

  private void watch(CompletableFuture<?> done, Place place) throws IOException {
    while (true) {
      try {
        var _ = done.get(LOOK_AGAIN.toNanos(), TimeUnit.NANOSECONDS);
        return;
      } catch (TimeoutException e) {
        if (fleet.isFenced() || !stands(place)) {
          throw new IOException("a lease has run out", e);
        }
      } catch (ExecutionException e) {
        throw new IOException(Text.cause(requireNonNullElse(e.getCause(), e)), e);
      } catch (InterruptedException e) {
        throw Waits.interrupted();
      }
    }
  }

  private boolean stands(Place place) {
    try {
      return standing.asMap().computeIfAbsent(place.lease(), fleet.leases()::stands);
    } catch (Refusal unknown) {
      return true;
    }
  }

  /** For visits to guests' ports. */
  public Socket dial(Place place, Undo undo) throws IOException {
    Socket socket = undo.own(peers.dial(place));
    var over = new CompletableFuture<Boolean>();
    undo.own(() -> over.complete(true));
    var _ =
        Waits.start(
            () -> {
              try (socket) {
                await(over, place);
              }
              return true;
            });
    return socket;
  }

  @Override
  public void close() {
    parts.close();
  }
}
