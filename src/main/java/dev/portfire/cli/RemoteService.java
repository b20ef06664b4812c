package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Keys;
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
import org.jspecify.annotations.Nullable;

/** A daemon, by its REST API. The JDK's newer client takes longer to start than a run takes. */
final class RemoteService implements Service {
  private static final int CONNECT_MS = 10_000;

  /** Past the longest queue and run that an operator can allow. */
  private static final Duration SILENCE = Duration.ofHours(26);

  private static final int MAX_PROBLEM_BYTES = 64 << 10;
  private static final int STDIN_TRIES = 120;

  private final String url;
  private final String key;

  RemoteService(String url, String key) {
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
    Optional<String> key = settings.text(Setting.KEY).map(Keys::tidy);
    if (url.isPresent()) {
      return Optional.of(
          new RemoteService(
              url.get(),
              key.orElseThrow(
                  () -> new SetupException("PORTFIRE_URL is set, so set PORTFIRE_KEY too"))));
    }
    url = settings.home().daemon();
    return url.isEmpty()
        ? Optional.empty()
        : Optional.of(new RemoteService(url.get(), Keys.read(settings.home().adminKey())));
  }

  @Override
  public Map<String, Object> run(Map<String, Object> request, Terminal terminal)
      throws IOException {
    HttpURLConnection call =
        succeeded(
            send("/v1/runs", "application/x-ndjson", Trees.write(terminal.complete(request))));
    String id = String.valueOf(call.getHeaderField("Portfire-Run-Id"));
    terminal.forwardInput((data, close) -> writeStdin(id, data, close));
    // Not closed, which could wait for the rest: the process ends next, and that cancels the run.
    var events = new BufferedReader(new InputStreamReader(call.getInputStream(), UTF_8));
    for (String line; (line = events.readLine()) != null; ) {
      Map<String, Object> event = Trees.read(line);
      String type = String.valueOf(event.remove("type"));
      switch (type) {
        case "stdout", "stderr" ->
            terminal.show(
                type, Base64.getDecoder().decode(String.valueOf(event.get("data_base64"))));
        case "error" -> throw problem(event);
        case "result" -> {
          return event;
        }
        default -> {} // a newer daemon's
      }
    }
    throw new IOException("the daemon at " + url + " hung up before the result");
  }

  private boolean writeStdin(String id, byte[] data, boolean close) throws IOException {
    for (int tries = 1; ; tries++) {
      HttpURLConnection call;
      try {
        call =
            send(
                "/v1/runs/" + URLEncoder.encode(id, UTF_8) + "/stdin?close=" + close,
                "application/json",
                data);
      } catch (IOException e) {
        Waits.sleep(
            Duration.ofSeconds(1)); // if the daemon is gone, the run's own call says so better
        throw e;
      }
      int status = call.getResponseCode();
      if (status == 404 || status == 409) {
        return false;
      }
      if (status != 429 || tries == STDIN_TRIES) {
        succeeded(call).getInputStream().close();
        return true;
      }
      Waits.sleep(Duration.ofSeconds(1));
    }
  }

  /** A call with one reply. Without a body it is a GET. */
  Map<String, Object> call(String path, @Nullable Map<String, Object> body) throws IOException {
    try (InputStream in =
        succeeded(send(path, "application/json", body == null ? null : Trees.write(body)))
            .getInputStream()) {
      return Trees.read(new String(in.readAllBytes(), UTF_8));
    }
  }

  private HttpURLConnection send(String path, String accept, byte @Nullable [] body)
      throws IOException {
    try {
      var call =
          (HttpURLConnection) new URI(url + path).toURL().openConnection(java.net.Proxy.NO_PROXY);
      call.setConnectTimeout(CONNECT_MS);
      call.setReadTimeout((int) SILENCE.toMillis());
      call.setInstanceFollowRedirects(false);
      call.setRequestProperty("Authorization", "Bearer " + key);
      call.setRequestProperty("Accept", accept);
      if (body != null) {
        // In any other mode, the JDK silently repeats a POST whose connection breaks.
        call.setFixedLengthStreamingMode(body.length);
        call.setDoOutput(true);
        call.setRequestProperty(
            "Content-Type",
            path.equals("/v1/runs") ? "application/json" : "application/octet-stream");
        try (OutputStream out = call.getOutputStream()) {
          out.write(body);
        }
      }
      call.getResponseCode();
      return call;
    } catch (IOException | URISyntaxException | IllegalArgumentException e) {
      throw new IOException("no answer from the daemon at " + url + ": " + Text.cause(e), e);
    }
  }

  private HttpURLConnection succeeded(HttpURLConnection call) throws IOException {
    int status = call.getResponseCode();
    if (status / 100 == 2) {
      return call;
    }
    if (status == 401) {
      throw new IOException("the daemon at " + url + " does not accept the key");
    }
    try (InputStream in = call.getErrorStream()) {
      if (in != null && "application/problem+json".equals(call.getContentType())) {
        throw problem(Trees.read(new String(in.readNBytes(MAX_PROBLEM_BYTES), UTF_8)));
      }
    }
    throw new IOException(url + " answered with HTTP " + status + ", and not as Portfire does");
  }

  private static IOException problem(Map<String, Object> problem) {
    return new IOException(Text.printable(String.valueOf(problem.get("detail")), 2000));
  }
}
