package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.sandbox.Client;
import dev.portfire.tenant.KeyText;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** A daemon, by its REST API. The JDK's newer client takes longer to start than a run takes. */
final class RemoteService implements Service {
  private static final int CONNECT_MS = 10_000;

  /** Past the longest queue and run that an operator can allow. */
  private static final Duration SILENCE = Duration.ofHours(26);

  private static final int MAX_PROBLEM_BYTES = 64 << 10;
  private static final int BUSY_TRIES = 120;

  private final String url;
  private final String key;
  private final Consumer<HttpsURLConnection> trust;

  RemoteService(String url, String key, Consumer<HttpsURLConnection> trust) {
    this.trust = trust;
    if (!url.matches("(?i)https?://[^/?#\\s]+(/[^?#\\s]*)?")) {
      throw new SetupException(
          "PORTFIRE_URL must be like http://127.0.0.1:7411, not " + Text.quote(url));
    }
    if (!key.matches("[!-~]+")) {
      throw new SetupException("PORTFIRE_KEY must be one word, like e2b_ and hex digits");
    }
    this.url = url.replaceFirst("/+$", "");
    this.key = key;
  }

  /** The home's key goes to no daemon but the home's own. */
  static Optional<RemoteService> find(Settings settings) throws IOException {
    Optional<String> url = settings.text(Setting.URL);
    Optional<String> key = settings.text(Setting.KEY).map(KeyText::tidy);
    if (url.isPresent()) {
      return Optional.of(
          new RemoteService(
              url.get(),
              key.orElseThrow(
                  () -> new SetupException("PORTFIRE_URL is set, so set PORTFIRE_KEY too")),
              Trust.inAuthorities(settings.path(Setting.CA_FILE))));
    }
    return of(settings.home(), key);
  }

  static Optional<RemoteService> of(Home home, Optional<String> key) throws IOException {
    Optional<String> url = home.daemon();
    return url.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new RemoteService(
                url.get(),
                key.isPresent() ? key.get() : KeyText.read(home.adminKey()),
                Trust.inExactly(home.certificate())));
  }

  static RemoteService require() throws IOException {
    Settings settings = Settings.ofProcess();
    return find(settings)
        .orElseThrow(
            () ->
                new SetupException(
                    "no daemon is serving "
                        + settings.home().path()
                        + ". Start one, or set PORTFIRE_URL and PORTFIRE_KEY"));
  }

  @Override
  public Map<String, Object> run(Map<String, Object> request, Terminal terminal)
      throws IOException {
    HttpURLConnection call =
        succeeded(
            send(
                "POST",
                "/v1/runs",
                "application/x-ndjson",
                Trees.write(terminal.complete(request))));
    String id = String.valueOf(call.getHeaderField("Portfire-Run-Id"));
    terminal.forwardInput((data, close) -> writeStdin("/v1/runs/" + escape(id), data, close));
    // Not closed, which could wait for the rest: the process ends next, and that cancels the run.
    var events = new BufferedReader(new InputStreamReader(call.getInputStream(), UTF_8));
    for (String line; (line = events.readLine()) != null; ) {
      Map<String, Object> event = Trees.read(line);
      String type = String.valueOf(event.remove("type"));
      switch (type) {
        case "stdout", "stderr" ->
            terminal.show(
                type, Base64.getDecoder().decode(String.valueOf(event.get("data_base64"))));
        case "error" -> throw new Refused(event);
        case "result" -> {
          return event;
        }
        default -> {} // a newer daemon's
      }
    }
    throw new IOException("the daemon at " + url + " hung up before the result");
  }

  /** To a run, or to a sandbox's process, by its path. Returns false when that takes no more. */
  boolean writeStdin(String path, byte[] data, boolean close) throws IOException {
    for (int tries = 1; ; tries++) {
      HttpURLConnection call;
      try {
        call = send("POST", path + "/stdin?close=" + close, "application/json", data);
      } catch (IOException e) {
        Waits.sleep(
            Duration.ofSeconds(1)); // if the daemon is gone, the run's own call says so better
        throw e;
      }
      int status = call.getResponseCode();
      if (status != 429 || tries == BUSY_TRIES) {
        try {
          succeeded(call).getInputStream().close();
          return true;
        } catch (Refused e) {
          if (status == 404
              || status == 410
              || e.is(ErrorCode.STDIN_CLOSED)
              || e.is(ErrorCode.STDIN_BUSY)) {
            return false;
          }
          throw e;
        }
      }
      Waits.sleep(Duration.ofSeconds(1));
    }
  }

  /**
   * A call with one reply. The fields are the body of a POST or a PUT, or else the query. Nulls are
   * left out.
   */
  Map<String, Object> call(String method, String path, Map<String, ?> fields) throws IOException {
    return reply(request(method, path, fields, "application/json"));
  }

  /** The same for a reply that is streamed. */
  InputStream open(String method, String path, Map<String, ?> fields) throws IOException {
    return request(method, path, fields, "application/x-ndjson").getInputStream();
  }

  /** The same for a reply of events. One that is an error is thrown. */
  void follow(
      String method, String path, Map<String, ?> fields, Client.Events<Map<String, Object>> events)
      throws IOException {
    var lines = new BufferedReader(new InputStreamReader(open(method, path, fields), UTF_8));
    for (String line; (line = lines.readLine()) != null; ) {
      Map<String, Object> event = Trees.read(line);
      if ("error".equals(event.get("type"))) {
        throw new Refused(event);
      }
      events.send(event);
    }
  }

  /** Writes a request's body. */
  interface Upload {
    void writeTo(OutputStream out) throws IOException;
  }

  /** If the upload fails, the daemon sees it abandoned. */
  Map<String, Object> upload(String path, Map<String, ?> query, Upload body) throws IOException {
    HttpURLConnection call = prepare("PUT", path + queryOf(query), "application/json");
    call.setChunkedStreamingMode(64 << 10);
    call.setDoOutput(true);
    call.setRequestProperty("Content-Type", "application/octet-stream");
    try (var undo = new Undo()) {
      undo.own(call::disconnect);
      OutputStream out = reaching(call::getOutputStream);
      body.writeTo(out);
      out.close();
      reaching(call::getResponseCode);
      return undo.keep(reply(succeeded(call)));
    }
  }

  private static Map<String, Object> reply(HttpURLConnection call) throws IOException {
    try (InputStream in = call.getInputStream()) {
      return Trees.read(new String(in.readAllBytes(), UTF_8));
    }
  }

  private static Map<String, Object> given(Map<String, ?> fields) {
    Map<String, Object> given = new TreeMap<>();
    fields.forEach(
        (name, value) -> {
          if (value != null) {
            given.put(name, value);
          }
        });
    return given;
  }

  private static String queryOf(Map<String, ?> fields) {
    return given(fields).entrySet().stream()
        .flatMap(
            field ->
                field.getValue() instanceof Map<?, ?> pairs
                    ? pairs.entrySet().stream()
                        .map(
                            pair ->
                                Map.<String, Object>entry(
                                    field.getKey() + "." + pair.getKey(), pair.getValue()))
                    : Stream.of(field))
        .map(field -> escape(field.getKey()) + "=" + escape(field.getValue().toString()))
        .collect(joining("&", "?", ""));
  }

  private HttpURLConnection request(
      String method, String path, Map<String, ?> fields, String accept) throws IOException {
    for (int tries = 1; ; tries++) {
      HttpURLConnection call =
          method.matches("POST|PUT")
              ? send(method, path, accept, Trees.write(given(fields)))
              : send(method, path + queryOf(fields), accept, null);
      if (call.getResponseCode() != 429 || !method.equals("GET") || tries == BUSY_TRIES) {
        return succeeded(call);
      }
      Waits.sleep(Duration.ofSeconds(1));
    }
  }

  /** A message of JSON-RPC, and the reply to it. */
  String relay(String path, Map<String, String> headers, byte[] message) throws IOException {
    HttpURLConnection call = prepare("POST", path, "application/json, text/event-stream");
    headers.forEach(call::setRequestProperty);
    try (InputStream in = succeeded(send(call, "application/json", message)).getInputStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  boolean isReady() throws IOException {
    return send("GET", "/q/health/ready", "application/json", null).getResponseCode() == 200;
  }

  static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  private HttpURLConnection prepare(String method, String path, String accept) throws IOException {
    if (path.matches("[^?]*/\\.{0,2}([/?].*)?")) { // which would lead to another operation
      throw new SetupException("an id or a name is empty, or only dots");
    }
    var call =
        reaching(
            () ->
                (HttpURLConnection)
                    new URI(url + path).toURL().openConnection(java.net.Proxy.NO_PROXY));
    if (call instanceof HttpsURLConnection secure) {
      trust.accept(secure);
    }
    call.setRequestMethod(method);
    call.setConnectTimeout(CONNECT_MS);
    call.setReadTimeout((int) SILENCE.toMillis());
    call.setInstanceFollowRedirects(false);
    call.setRequestProperty("Authorization", "Bearer " + key);
    call.setRequestProperty("Accept", accept);
    return call;
  }

  private HttpURLConnection send(String method, String path, String accept, byte @Nullable [] body)
      throws IOException {
    return send(
        prepare(method, path, accept),
        path.contains("/stdin?") ? "application/octet-stream" : "application/json",
        body);
  }

  private HttpURLConnection send(HttpURLConnection call, String type, byte @Nullable [] body)
      throws IOException {
    return reaching(
        () -> {
          if (body != null) {
            // In any other mode, the JDK silently repeats a POST whose connection breaks.
            call.setFixedLengthStreamingMode(body.length);
            call.setDoOutput(true);
            call.setRequestProperty("Content-Type", type);
            try (OutputStream out = call.getOutputStream()) {
              out.write(body);
            }
          }
          call.getResponseCode();
          return call;
        });
  }

  private interface Step<T> {
    T take() throws IOException, URISyntaxException;
  }

  private <T> T reaching(Step<T> step) throws IOException {
    try {
      return step.take();
    } catch (SSLHandshakeException e) {
      throw new IOException(
          "no trusted TLS to "
              + url
              + ", whose authority PORTFIRE_CA_FILE can name: "
              + Text.cause(e),
          e);
    } catch (IOException | URISyntaxException | IllegalArgumentException e) {
      throw new IOException(
          "no answer from the daemon at "
              + url
              + ": "
              + Text.cause(e)
              + ". Check that it is running, and PORTFIRE_URL",
          e);
    }
  }

  private HttpURLConnection succeeded(HttpURLConnection call) throws IOException {
    int status = call.getResponseCode();
    if (status / 100 == 2) {
      return call;
    }
    if (status == 401) {
      throw new IOException(
          "the daemon at "
              + url
              + " does not accept the key. Set PORTFIRE_KEY to one that has not expired or been"
              + " revoked");
    }
    try (InputStream in = call.getErrorStream()) {
      if (in != null && "application/problem+json".equals(call.getContentType())) {
        throw new Refused(Trees.read(new String(in.readNBytes(MAX_PROBLEM_BYTES), UTF_8)));
      }
      if (in != null
          && call.getURL().getPath().endsWith("/mcp")
          && Trees.read(new String(in.readNBytes(MAX_PROBLEM_BYTES), UTF_8)).get("error")
              instanceof Map<?, ?> error) {
        throw new IOException(Text.printable(String.valueOf(error.get("message")), 2000));
      }
    }
    throw new IOException(url + " answered with HTTP " + status + ", and not as Portfire does");
  }

  /** The daemon's own refusal. */
  static final class Refused extends IOException {
    private final String code;

    Refused(Map<String, Object> problem) {
      super(
          Advice.addTo(
              String.valueOf(problem.get("code")),
              Text.printable(String.valueOf(problem.get("detail")), 2000)));
      code = String.valueOf(problem.get("code"));
    }

    boolean is(ErrorCode other) {
      return code.equals(other.word());
    }

    /** Whether the same call may work in a moment. */
    boolean mayPass() {
      return is(ErrorCode.INTERRUPTED) || is(ErrorCode.VM_UNAVAILABLE);
    }
  }
}
