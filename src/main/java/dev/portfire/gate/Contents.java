package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Undo;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/** Holds a request against the content rules, in each form that a server would read. */
record Contents(Parts run) {
  static final int MAX_BODY = 4 << 20;

  void check(Request request, byte[] body) throws IOException {
    if (request.isWebSocket()) {
      throw new Denied(Denial.Kind.CONTENT, "a WebSocket cannot be checked against content rules");
    }
    search(request.head().bytes());
    search(body);
    List<String> codings = request.head().words("Content-Encoding");
    if (codings.equals(List.of("gzip"))) {
      try (var held = new Undo();
          var in = new GZIPInputStream(new ByteArrayInputStream(body))) {
        search(
            run.meter()
                .readWhole(in, MAX_BODY, held)
                .orElseThrow(() -> tooLarge(Denial.Kind.CONTENT, MAX_BODY)));
      } catch (ZipException | EOFException e) {
        throw new Denied(Denial.Kind.CONTENT, "its body is not gzip, though it says so");
      }
    } else if (!codings.isEmpty() && !codings.equals(List.of("identity"))) {
      throw new Denied(
          Denial.Kind.CONTENT, "its body has an encoding other than gzip, and cannot be checked");
    }
  }

  static Denied tooLarge(Denial.Kind kind, int most) {
    return new Denied(
        kind,
        "its body is over the "
            + (most >> 20)
            + " MiB that can be "
            + (kind == Denial.Kind.CONTENT ? "checked" : "shown"));
  }

  private void search(byte[] data) throws Denied {
    Patterns.forbid(
        run.egress().content(),
        () ->
            List.of(
                new String(data, UTF_8),
                new String(
                    UrlPaths.decode(new String(data, ISO_8859_1).replace('+', ' '))
                        .getBytes(ISO_8859_1),
                    UTF_8)),
        run.turns(),
        Denial.Kind.CONTENT,
        "it");
  }
}
