package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.Ids;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** A daemon's REST API, as any client sees it. */
record Api(String url, String key) {
  static final ObjectMapper JSON =
      new ObjectMapper(
          JsonFactory.builder()
              .streamReadConstraints(
                  StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
              .build());

  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  static final Map<String, String> BEHIND = new ConcurrentHashMap<>();

  /** A request under construction. */
  record Request(ObjectNode json) {
    Request with(String field, Object value) {
      json.set(field, JSON.valueToTree(value));
      return this;
    }

    Request limit(String name, long value) {
      json.withObject("/limits").put(name, value);
      return this;
    }

    Request file(String path, String content) {
      json.withArray("files").addObject().put("path", path).put("content", content);
      return this;
    }

    Request collect(String... patterns) {
      return with("collect", patterns);
    }

    @Override
    public String toString() {
      return json.toString();
    }
  }

  /** The default deadline is sized for real hardware. */
  static Request request() {
    var request = new Request(JSON.createObjectNode());
    return request.limit("timeout_ms", Host.PATIENCE.toMillis() / 2);
  }

  static Request python(String code) {
    return request().with("code", code);
  }

  static Request bash(String code) {
    return python(code).with("language", "bash");
  }

  static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (IOException e) {
      throw new AssertionError("not JSON: " + json, e);
    }
  }

  HttpRequest.Builder anonymous(String path) {
    return HttpRequest.newBuilder(URI.create(url + path)).timeout(Host.PATIENCE);
  }

  HttpRequest.Builder to(String path) {
    return anonymous(path).header("Authorization", "Bearer " + key);
  }

  HttpRequest.Builder posting(Object body) {
    return to("/v1/runs")
        .header("Content-Type", "application/json")
        .POST(BodyPublishers.ofString(body.toString()));
  }

  static HttpResponse<InputStream> open(HttpRequest.Builder request) {
    return HTTP.sendAsync(request.build(), BodyHandlers.ofInputStream()).join();
  }

  static HttpResponse<String> send(HttpRequest.Builder request) {
    return sendLater(request).join();
  }

  static CompletableFuture<HttpResponse<String>> sendLater(HttpRequest.Builder request) {
    return HTTP.sendAsync(request.build(), BodyHandlers.ofString());
  }

  Result run(Request request) {
    return Result.of(send(posting(request)));
  }

  /** The output of a program that must succeed. */
  String output(Request request) {
    return run(request).exited(0).stdout();
  }

  /** A call such as {@code GET /v1/pool}. Its body is JSON with single quotes, or empty. */
  HttpResponse<String> call(String call, String body) {
    String[] parts = call.split(" ", 2);
    return send(to(parts[1]).method(parts[0], BodyPublishers.ofString(body.replace('\'', '"'))));
  }

  JsonNode ask(String call, String body) {
    HttpResponse<String> response = call(call, body);
    assertThat(response.statusCode()).as(response.body()).isIn(200, 201);
    return parse(response.body());
  }

  JsonNode get(String path) {
    return ask("GET " + path, "");
  }

  /** A new tenant with such fields, and its name. */
  String newTenant(String fields) {
    return ask(
            "POST /v1/tenants",
            "{'name': '" + Ids.next() + "'" + (fields.isEmpty() ? "" : ", " + fields) + "}")
        .get("name")
        .asText();
  }

  Api newKey(String tenant, String... scopes) {
    return new Api(
        url,
        ask(
                "POST /v1/keys",
                "{'tenant': '%s', 'scopes': ['%s']}".formatted(tenant, String.join("', '", scopes)))
            .get("key")
            .asText());
  }

  Api newClient(String tenantFields) {
    return newKey(newTenant(tenantFields), "run", "read", "keys", "audit");
  }

  /** Returns how many sandboxes that killed, paused ones too. */
  int halt(String tenant) {
    return ask("POST /v1/tenants/" + tenant + "/halt", "{'paused': true}").get("sandboxes").asInt();
  }

  /** Starts an async run, and returns its id. */
  String submit(Request request) {
    HttpResponse<String> response = send(posting(request.with("async", true)));
    assertThat(response.statusCode()).as(response.body()).isEqualTo(202);
    String id = parse(response.body()).get("id").asText();
    assertThat(response.headers().firstValue("Location")).contains("/v1/runs/" + id);
    return id;
  }

  String status(String run) {
    return get("/v1/runs/" + run).get("status").asText();
  }

  /** An async run that is under way, and ends at the end of its stdin. */
  String occupy() {
    String id =
        submit(
            python("import sys; print(sys.stdin.read())")
                .with("stdin_open", true)
                .limit("timeout_ms", 3_000_000));
    assertThat(writeStdin(id, "", false)).isEqualTo(204);
    return id;
  }

  Result await(String run) {
    return new Result(
        Host.eventually()
            .pollInterval(Duration.ofMillis(10))
            .until(
                () -> get("/v1/runs/" + run + "?wait_ms=20000"),
                record -> record.hasNonNull("ended_at")));
  }

  /** Waits for one. */
  JsonNode nextApproval() {
    return Host.eventually()
        .until(() -> get("/v1/approvals").get("approvals"), list -> !list.isEmpty())
        .get(0);
  }

  /** The daemon that does the work, where this one passes it all on. */
  Api behind() {
    return new Api(BEHIND.getOrDefault(url, url), key);
  }

  JsonNode pool() {
    return parse(send(behind().to("/v1/pool")).body());
  }

  int count(String what) {
    return pool().required(what).asInt();
  }

  int writeStdin(String id, String data, boolean close) {
    return send(to("/v1/runs/" + id + "/stdin?close=" + close).POST(BodyPublishers.ofString(data)))
        .statusCode();
  }

  Events stream(Request request) {
    return stream(posting(request));
  }

  Events stream(HttpRequest.Builder request) {
    HttpResponse<InputStream> response = open(request.header("Accept", "application/x-ndjson"));
    assertThat(response.statusCode()).as(() -> text(response.body())).isEqualTo(200);
    return new Events(
        response.headers().firstValue("Portfire-Run-Id").orElse(""),
        response.body(),
        new BufferedReader(new InputStreamReader(response.body(), UTF_8)));
  }

  private static String text(InputStream body) {
    try (body) {
      return new String(body.readNBytes(4096), UTF_8);
    } catch (IOException e) {
      return e.toString();
    }
  }

  /** A stream of events, with the id of its run if it has one. Closing it hangs up. */
  record Events(String id, InputStream body, BufferedReader lines) implements Closeable {
    JsonNode next() throws IOException {
      return parse(requireNonNull(lines.readLine(), "the stream ended"));
    }

    /** Reads until stdout has brought this much. */
    void expect(String text) throws IOException {
      var seen = new StringBuilder();
      while (seen.length() < text.length()) {
        JsonNode event = next();
        assertThat(event.path("type").asText()).as("%s", event).isEqualTo("stdout");
        seen.append(new String(event.get("data_base64").binaryValue(), UTF_8));
      }
      assertThat(seen.toString()).isEqualTo(text);
    }

    JsonNode last() throws IOException {
      JsonNode event = next();
      while (event.has("data_base64") || event.get("type").asText().equals("trace")) {
        event = next();
      }
      assertThat(lines.readLine()).isNull();
      return event;
    }

    @Override
    public void close() throws IOException {
      body.close();
    }
  }

  /** Checks that the reply is such a problem, and returns it. */
  static JsonNode problem(HttpResponse<String> response, int status, String code) {
    assertThat(response.statusCode()).as(response.body()).isEqualTo(status);
    assertThat(response.headers().firstValue("Content-Type").orElseThrow())
        .startsWith("application/problem+json");
    assertThat(response.headers().firstValue("Retry-After").isPresent())
        .isEqualTo(status == 429 || status == 503);
    JsonNode problem = parse(response.body());
    assertThat(problem.get("code").asText()).as(response.body()).isEqualTo(code);
    assertThat(problem.get("status").asInt()).isEqualTo(status);
    return problem;
  }
}
