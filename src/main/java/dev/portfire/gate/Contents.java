package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.zip.GZIPInputStream;

/** Holds a request against the content rules, in each form that a server would read. */
final class Contents {
  static final int MAX_BODY = 4 << 20;

  private Contents() {}

  static void check(
      List<com.google.re2j.Pattern> patterns, Request request, byte[] body, Meter meter)
      throws IOException {
    if (request.isWebSocket()) {
      throw new Denied(Denial.Kind.CONTENT, "a WebSocket cannot be checked against content rules");
    }
    search(patterns, request.head().bytes());
    List<String> codings = request.head().words("Content-Encoding");
    if (codings.isEmpty() || codings.equals(List.of("identity"))) {
      search(patterns, body);
    } else if (codings.equals(List.of("gzip"))) {
      try (var _ = meter.hold(MAX_BODY)) {
        search(patterns, body);
        search(patterns, unzip(body));
      }
    } else {
      throw new Denied(
          Denial.Kind.CONTENT, "its body has an encoding other than gzip, and cannot be checked");
    }
  }

  private static byte[] unzip(byte[] body) throws Denied {
    byte[] plain;
    try (var in = new GZIPInputStream(new ByteArrayInputStream(body))) {
      plain = in.readNBytes(MAX_BODY + 1);
    } catch (IOException e) {
      throw new Denied(Denial.Kind.CONTENT, "its body is not gzip, though it says so");
    }
    if (plain.length > MAX_BODY) {
      throw tooLarge(Denial.Kind.CONTENT, MAX_BODY);
    }
    return plain;
  }

  static Denied tooLarge(Denial.Kind kind, int most) {
    return new Denied(
        kind,
        "its body is over the "
            + (most >> 20)
            + " MiB that can be "
            + (kind == Denial.Kind.CONTENT ? "checked" : "shown"));
  }

  private static void search(List<com.google.re2j.Pattern> patterns, byte[] data) throws Denied {
    String unescaped = UrlPaths.decode(new String(data, ISO_8859_1).replace('+', ' '));
    Patterns.forbid(
        patterns,
        List.of(new String(data, UTF_8), new String(unescaped.getBytes(ISO_8859_1), UTF_8)),
        Denial.Kind.CONTENT,
        "it");
  }
}
