package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Deadline;
import dev.portfire.model.Text;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Sends one request for the host itself, under the same rules as a guest's. It follows no redirect.
 *
 * @param approved whether the caller has got the approval that a rule may ask for
 */
record Courier(Dialer dialer, Egress egress, Turns turns, boolean approved) {
  static final int MAX_REPLY = 1 << 20;

  /** A POST of JSON, or without a body a GET. Returns the body of a 2xx response. */
  byte[] send(
      Url url,
      Map<String, String> headers,
      @Nullable JsonNode json,
      Duration timeout,
      Sockets sockets)
      throws Denied {
    byte[] body = json == null ? null : GateJson.bytes(json);
    String method = body == null ? "GET" : "POST";
    if (egress.check(url.attempt(method)) && !approved) {
      throw new Denied(
          Denial.Kind.APPROVAL,
          "the grant holds that URL for approval, which only a tool's own call can ask for");
    }
    if (json != null) {
      Patterns.forbid(
          egress.content(),
          () -> GateJson.texts(json),
          turns,
          Denial.Kind.CONTENT,
          "what would be sent");
    }
    HttpHead request =
        new HttpHead(method + " " + url.path() + url.query() + " HTTP/1.1")
            .add("Host", url.authority())
            .add("User-Agent", "portfire")
            .add("Accept", "application/json")
            .add("Connection", "close");
    headers.forEach(request::set);
    if (body != null) {
      request
          .set("Content-Type", "application/json")
          .set("Content-Length", Integer.toString(body.length));
    }
    var deadline = Deadline.in(timeout);
    try (var _ = Watchdog.closing(sockets, timeout);
        Socket plain = dialer.dial(url.to(), egress, sockets)) {
      Socket socket = url.secure() ? dialer.secure(plain, url.host(), url.to().port()) : plain;
      socket.getOutputStream().write(request.bytes());
      socket.getOutputStream().write(requireNonNullElse(body, new byte[0]));
      return read(new HttpReader(socket.getInputStream()));
    } catch (IOException e) {
      if (deadline.hasPassed()) {
        throw new Denied(
            Denial.Kind.UNREACHABLE, "no answer came within " + timeout.toMillis() + " ms");
      }
      throw e instanceof Denied denied
          ? denied
          : new Denied(Denial.Kind.UNREACHABLE, Text.cause(e));
    }
  }

  private static byte[] read(HttpReader reply) throws IOException {
    HttpHead head = reply.head();
    while (head.status() < 200) {
      head = reply.head();
    }
    if (head.status() / 100 != 2) {
      throw new IOException("it answered " + head.status());
    }
    byte[] body;
    try {
      body = reply.body(head.status() == 204 ? 0 : head.framing()).readNBytes(MAX_REPLY + 1);
    } catch (IOException e) {
      // The library's own message quotes the answer.
      throw new IOException("its answer is cut short or malformed", e);
    }
    if (body.length > MAX_REPLY) {
      throw new IOException("its answer is over " + (MAX_REPLY >> 20) + " MiB");
    }
    return body;
  }
}
