package dev.portfire.vmm;

import dev.portfire.model.Patience;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.json.JsonObject;
import io.vertx.core.net.SocketAddress;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Firecracker's HTTP API, on a Unix socket. A VMM that was taken over may reply anything. */
final class FirecrackerApi implements Closeable {
  private static final int MAX_REPLY = 64 << 10;

  private final Vertx vertx =
      Vertx.vertx(
          new VertxOptions()
              .setPreferNativeTransport(true)
              .setEventLoopPoolSize(1)
              .setMaxEventLoopExecuteTime(TimeUnit.MINUTES.toNanos(1))
              .setUseDaemonThread(true)
              .setFileSystemOptions(
                  new FileSystemOptions()
                      .setClassPathResolvingEnabled(false)
                      .setFileCachingEnabled(false)));

  /** Connections are not kept: a socket's short path names another VMM's a moment later. */
  private final HttpClient client =
      vertx.createHttpClient(new HttpClientOptions().setKeepAlive(false));

  private final Patience patience;

  FirecrackerApi(Patience patience) {
    this.patience = patience;
    if (!vertx.isNativeTransportEnabled()) {
      close();
      throw new SetupException(
          "Netty's native epoll did not load: " + vertx.unavailableNativeTransportCause());
    }
  }

  void put(Path socket, String resource, Map<String, Object> body) throws IOException {
    call(socket, HttpMethod.PUT, resource, body, patience.boot());
  }

  void put(Path socket, String resource, Map<String, Object> body, Duration limit)
      throws IOException {
    call(socket, HttpMethod.PUT, resource, body, limit);
  }

  void patch(Path socket, String resource, Map<String, Object> body) throws IOException {
    call(socket, HttpMethod.PATCH, resource, body, patience.boot());
  }

  private void call(
      Path socket, HttpMethod method, String resource, Map<String, Object> body, Duration limit)
      throws IOException {
    Buffer json = new JsonObject(body).toBuffer();
    try (Libc.Descriptor pinned = Libc.pin(socket)) {
      var options =
          new RequestOptions()
              .setServer(SocketAddress.domainSocketAddress(pinned.path().toString()))
              .setHost("localhost")
              .setPort(80)
              .setMethod(method)
              .setURI(resource)
              .putHeader("Content-Type", "application/json")
              .setIdleTimeout(limit.toMillis());
      // Begun on the event loop, so that no part of the reply can arrive before its handler is set.
      var fault = new CompletableFuture<String>();
      vertx.runOnContext(
          _ ->
              client
                  .request(options)
                  .compose(request -> request.send(json).compose(FirecrackerApi::faultOf))
                  .onSuccess(fault::complete)
                  .onFailure(fault::completeExceptionally));
      String message = Waits.get(fault, limit, "Firecracker's " + resource);
      if (!message.isEmpty()) {
        throw new IOException(
            "Firecracker refused " + resource + ": " + Text.printable(message, 400));
      }
    }
  }

  private static io.vertx.core.Future<String> faultOf(HttpClientResponse response) {
    Buffer body = Buffer.buffer();
    response.handler(
        data -> {
          if (body.appendBuffer(data).length() > MAX_REPLY) {
            response.request().reset();
          }
        });
    return response
        .end()
        .map(_ -> response.statusCode() / 100 == 2 ? "" : response.statusCode() + " " + body);
  }

  @Override
  public void close() {
    var _ = vertx.close();
  }
}
