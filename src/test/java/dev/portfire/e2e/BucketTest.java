package dev.portfire.e2e;

import static dev.portfire.Fixture.refusal;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.portfire.fleet.Aws;
import dev.portfire.fleet.Bucket;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.store.Postgres;
import dev.portfire.store.PostgresAddress;
import dev.portfire.store.Store;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Paging, parts and retries, against SeaweedFS. A proxy in between fails as S3's reference says
 * that S3 may.
 */
@Tag("fleet")
class BucketTest {
  private static Cluster cluster;

  /** How a request is spoilt. */
  private enum Fault {
    SLOW_DOWN,
    EXPIRED,
    HANG_UP,
    HALF_A_BODY,
    ERROR_AFTER_200,
    ANSWER_LOST
  }

  @TempDir Path directory;

  private final String fleet = Ids.next();
  private final Map<String, Deque<Fault>> faults = new ConcurrentHashMap<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private HttpServer proxy;
  private Bucket bucket;

  @BeforeAll
  static void start() {
    cluster = new Cluster();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @BeforeEach
  void open() throws IOException {
    proxy =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 100, "/", this::pass);
    proxy.setExecutor(Thread::startVirtualThread);
    proxy.start();
    bucket =
        at(
            "http://127.0.0.1:" + proxy.getAddress().getPort(),
            Path.of(cluster.directory, "aws.credentials"));
  }

  private Bucket at(String endpoint, Path credentials) {
    return new Bucket(
        new Bucket.Address(
            new Aws("us-east-1", URI.create(endpoint), credentials, false), Cluster.BUCKET, "a/b/"),
        fleet);
  }

  @AfterEach
  void close() {
    bucket.close();
    proxy.stop(0);
    assertThat(faults.values()).as("each fault was met").allMatch(Deque::isEmpty);
  }

  private void spoil(String pattern, Fault... first) {
    faults.put(pattern, new java.util.concurrent.ConcurrentLinkedDeque<>(List.of(first)));
  }

  private static void answer(HttpExchange exchange, int status, String code) throws IOException {
    byte[] body =
        (" <Error><Code>" + code + "</Code><Message>as S3 may</Message></Error>").getBytes(UTF_8);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }

  private void pass(HttpExchange exchange) throws IOException {
    try (exchange) {
      String request = exchange.getRequestMethod() + " " + exchange.getRequestURI();
      requests.add(request);
      byte[] body = exchange.getRequestBody().readAllBytes();
      Fault fault =
          faults.entrySet().stream()
              .filter(each -> request.matches(each.getKey()))
              .findFirst()
              .map(each -> each.getValue().poll())
              .orElse(null);
      if (fault == Fault.SLOW_DOWN || fault == Fault.ERROR_AFTER_200) {
        answer(
            exchange,
            fault == Fault.SLOW_DOWN ? 503 : 200,
            fault == Fault.SLOW_DOWN ? "SlowDown" : "InternalError");
      } else if (fault == Fault.EXPIRED) {
        answer(exchange, 400, "ExpiredToken");
      } else if (fault != Fault.HANG_UP) {
        relay(exchange, body, fault);
      }
    }
  }

  /** With the Host that was signed. */
  private static void relay(HttpExchange exchange, byte[] body, Fault fault) throws IOException {
    URI server = URI.create(cluster.s3Endpoint());
    try (var socket = new Socket(server.getHost(), server.getPort())) {
      var head =
          new StringBuilder(
              exchange.getRequestMethod() + " " + exchange.getRequestURI() + " HTTP/1.0\r\n");
      exchange
          .getRequestHeaders()
          .forEach(
              (name, values) ->
                  head.append(
                      name.matches("Expect|Connection")
                          ? ""
                          : name + ": " + values.getFirst() + "\r\n"));
      socket.getOutputStream().write((head + "\r\n").getBytes(ISO_8859_1));
      socket.getOutputStream().write(body);
      String[] reply =
          new String(socket.getInputStream().readAllBytes(), ISO_8859_1).split("\r\n\r\n", 2);
      if (fault != Fault.ANSWER_LOST) {
        reply[0]
            .lines()
            .skip(1)
            .map(line -> line.split(": ", 2))
            .forEach(pair -> exchange.getResponseHeaders().add(pair[0], pair[1]));
        exchange.sendResponseHeaders(
            Integer.parseInt(reply[0].substring(9, 12)),
            reply[1].isEmpty() ? -1 : reply[1].length());
        exchange
            .getResponseBody()
            .write(
                reply[1].getBytes(ISO_8859_1),
                0,
                reply[1].length() / (fault == Fault.HALF_A_BODY ? 2 : 1));
      }
    }
  }

  private String uploads() {
    return cluster.s3("GET", "?prefix=a%2Fb%2F" + fleet + "&uploads=", "").succeeded();
  }

  @Test
  void aListingGoesOnPastItsFirstPage() {
    try (Bucket direct = at(cluster.s3Endpoint(), Path.of(cluster.directory, "aws.credentials"))) {
      IntStream.range(0, 1005)
          .parallel()
          .forEach(index -> direct.put("many/" + index, new byte[1]));
      direct.put("many-more", new byte[1]);
      assertThat(bucket.list("many/")).hasSize(1005).doesNotHaveDuplicates();
      assertThat(requests).anyMatch(request -> request.contains("continuation-token"));
      direct.deleteAll("many/", key -> !key.equals("many/999"));
      assertThat(direct.list("many")).containsExactlyInAnyOrder("many/999", "many-more");
    }
  }

  @Test
  void aLargeObjectArrivesWholeThroughEveryFaultThatPasses() throws IOException {
    Path file = Files.write(directory.resolve("image"), Ids.randomBytes((32 << 20) + 1));
    spoil("PUT .*partNumber=2.*", Fault.SLOW_DOWN, Fault.HANG_UP, Fault.ANSWER_LOST);
    spoil("POST .*uploadId=.*", Fault.ERROR_AFTER_200, Fault.ANSWER_LOST);
    spoil("GET .*/image", Fault.HALF_A_BODY, Fault.SLOW_DOWN);
    bucket.upload("image", file);
    var copy = new ByteArrayOutputStream();
    bucket.download("image", Files.size(file), copy);
    assertThat(Arrays.equals(copy.toByteArray(), Files.readAllBytes(file))).isTrue();
    assertThat(requests).filteredOn(request -> request.contains("partNumber")).hasSize(3 + 3);
  }

  @Test
  void anUploadThatFailsLeavesNoObjectAndNoParts() throws IOException {
    Path file = Files.write(directory.resolve("image"), new byte[17 << 20]);
    spoil("PUT .*partNumber=2.*", Collections.nCopies(4, Fault.SLOW_DOWN).toArray(Fault[]::new));
    assertThat(refusal(() -> bucket.upload("image", file)))
        .isEqualTo("storage_unavailable the bucket portfire failed: 503 SlowDown");
    assertThat(bucket.list("")).isEmpty();
    assertThat(uploads()).doesNotContain("<UploadId>");
  }

  @Test
  void aWrongKeyIsNotTriedAgain() throws IOException {
    Path wrong =
        Files.writeString(
            directory.resolve("keys"),
            "[default]\naws_access_key_id=fleet\naws_secret_access_key=wrong\n");
    try (Bucket refused = at("http://127.0.0.1:" + proxy.getAddress().getPort(), wrong)) {
      assertThat(refusal(refused::probe)).endsWith("403 SignatureDoesNotMatch");
      assertThat(requests).hasSize(1);
      Files.writeString(
          wrong,
          String.join(
              "\r\n",
              "\uFEFF",
              "[other]",
              "aws_access_key_id=no",
              "",
              "[Default]",
              "AWS_ACCESS_KEY_ID = fleet ",
              "aws_secret_access_key = \"a-test-secret\"",
              ""));
      refused.tryOut();
    }
  }

  @Test
  void aHostIsToldOfABucketThatRefusesItAndOneThatWasAwayIsCheckedBeforeItsFirstUse()
      throws IOException {
    Path wrong =
        Files.writeString(
            directory.resolve("wrong"),
            "aws_access_key_id = fleet\naws_secret_access_key = wrong\n");
    var aws =
        new Aws(
            "us-east-1",
            URI.create(cluster.s3Endpoint()),
            Path.of(cluster.directory, "aws.credentials"),
            false);
    try (Store store = Postgres.open(new PostgresAddress(cluster.database, null), 1);
        Bucket forbidden = at(cluster.s3Endpoint(), wrong);
        Bucket missing = new Bucket(new Bucket.Address(aws, "mistyped", ""), fleet);
        Bucket right = Bucket.of(new Bucket.Address(aws, Cluster.BUCKET, ""), store)) {
      assertThatThrownBy(() -> forbidden.requireTheFleets(store))
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("403");
      right.requireTheFleets(store);
      assertThatThrownBy(() -> missing.requireTheFleets(store))
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("NoSuchBucket");

      spoil("GET .*marker.*", Fault.EXPIRED);
      assertThatThrownBy(() -> bucket.requireTheFleets(store))
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("ExpiredToken");

      spoil("GET .*marker.*", Fault.SLOW_DOWN, Fault.SLOW_DOWN, Fault.SLOW_DOWN, Fault.SLOW_DOWN);
      assertThatThrownBy(() -> bucket.requireTheFleets(store)).isInstanceOf(Refusal.class);
      assertThatThrownBy(() -> bucket.put("astray", new byte[1]))
          .isInstanceOf(Refusal.class)
          .hasMessageContaining("is not this fleet's bucket");
      assertThat(requests).noneMatch(request -> request.startsWith("PUT"));
    }
  }
}
