package dev.portfire.cli;

import dev.portfire.model.Text;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import java.io.Closeable;
import java.io.IOException;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/**
 * Asks a daemon for {@code print(1)}, any number of times at once. The JDK's client would add a
 * millisecond to each call, in which it looks whether its connection still stands.
 */
final class BenchClient implements Closeable {
  private static final Pattern TIMING = Pattern.compile("(\\w+);dur=([0-9.]+)");
  private static final int MAX_CONNECTIONS = 20_000;

  private final Vertx vertx;
  private final HttpClient client;
  private final URI url;

  BenchClient(String url) {
    System.setProperty("vertx.disableDnsResolver", "true");
    this.url = URI.create(url);
    vertx =
        Vertx.vertx(
            new VertxOptions()
                .setEventLoopPoolSize(1)
                .setUseDaemonThread(true)
                .setFileSystemOptions(new FileSystemOptions().setClassPathResolvingEnabled(false)));
    client =
        vertx.createHttpClient(
            new HttpClientOptions(), new PoolOptions().setHttp1MaxSize(MAX_CONNECTIONS));
  }

  /** It never fails, but its answer may say that the run did. */
  CompletableFuture<Answer> run(String key) {
    var answer = new CompletableFuture<Answer>();
    var options =
        new RequestOptions()
            .setMethod(HttpMethod.POST)
            .setHost(url.getHost())
            .setPort(url.getPort())
            .setURI("/v1/runs")
            .putHeader("Authorization", "Bearer " + key);
    vertx.runOnContext(
        _ ->
            client
                .request(options)
                .compose(request -> request.send(Buffer.buffer("{\"code\":\"print(1)\"}")))
                .compose(response -> response.body().map(body -> read(response, body)))
                .otherwise(failure -> Answer.failed(Text.cause(failure)))
                .onSuccess(answer::complete));
    return answer.orTimeout(15, TimeUnit.MINUTES).exceptionally(_ -> Answer.failed("no answer"));
  }

  private static Answer read(HttpClientResponse response, Buffer body) {
    long at = System.nanoTime();
    if (response.statusCode() == 429) {
      return new Answer(Answer.Kind.REFUSED, at, body.toString(), Map.of());
    }
    Map<String, Double> phases = new LinkedHashMap<>();
    TIMING
        .matcher(String.valueOf(response.getHeader("Server-Timing")))
        .results()
        .forEach(phase -> phases.put(phase.group(1), Double.parseDouble(phase.group(2))));
    try {
      Map<String, Object> result = Trees.read(body.toString());
      return Objects.equals(result.get("stdout"), "1\n")
          ? new Answer(Answer.Kind.RIGHT, at, String.valueOf(result.get("start")), phases)
          : Answer.failed(Text.printable(body.toString(), 1000));
    } catch (IOException e) {
      return Answer.failed(Text.cause(e));
    }
  }

  @Override
  public void close() {
    vertx.close();
  }
}
