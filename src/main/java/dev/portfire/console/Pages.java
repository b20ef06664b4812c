package dev.portfire.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import dev.portfire.api.Frontage;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.Map;
import java.util.function.Supplier;
import java.util.zip.GZIPOutputStream;

/** The console's files, from the jar, each under its content security policy. */
@Singleton
final class Pages implements Frontage {
  private static final String HTML = "text/html; charset=utf-8";
  private static final String SCRIPT = "text/javascript; charset=utf-8";
  private static final String INDEX = "/";
  private static final String FRAME = "/console/frame.html";

  /** The editor and the terminal make style sheets as they go, which is what the nonce is for. */
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self' data:;"
          + " connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none';"
          + " form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

  /** For a guest's HTML and SVG: with no origin, no network, and no script but the frame's own. */
  private static final String FRAME_POLICY =
      "sandbox allow-scripts; default-src 'none'; script-src 'nonce-%s'; style-src 'unsafe-inline';"
          + " img-src data:; font-src data:; frame-ancestors 'self'; base-uri 'none'; form-action"
          + " 'none'";

  private record Content(Bytes plain, Bytes gzipped, String tag) {}

  private record Page(String mediaType, Supplier<Content> content) {
    Page(String mediaType, String name) {
      this(mediaType, Suppliers.memoize(() -> load(name)));
    }
  }

  private final Map<String, Page> pages =
      Map.of(
          INDEX,
          new Page(HTML, "index.html"),
          FRAME,
          new Page(HTML, "frame.html"),
          "/console/frame.js",
          new Page(SCRIPT, "frame.js"),
          "/console/main.js",
          new Page(SCRIPT, "main.js"),
          "/console/main.css",
          new Page("text/css; charset=utf-8", "main.css"),
          "/console/icon.svg",
          new Page("image/svg+xml", "icon.svg"),
          "/console/licenses.txt",
          new Page("text/plain; charset=utf-8", "licenses.txt"));
  private final boolean enabled;

  Pages(ConsoleOptions options) {
    enabled = options.enabled();
  }

  @Override
  public boolean serve(RoutingContext context) {
    String path = String.valueOf(context.request().path());
    Page page = enabled ? pages.get(path) : null;
    if (page == null) {
      return false;
    }
    context
        .vertx()
        .executeBlocking(page.content()::get, false)
        .onSuccess(content -> send(context, path, page.mediaType(), content))
        .onFailure(context::fail);
    return true;
  }

  private static void send(RoutingContext context, String path, String mediaType, Content content) {
    String nonce = HexFormat.of().formatHex(Ids.randomBytes(16));
    HttpServerResponse response =
        context
            .response()
            .putHeader("Content-Type", mediaType)
            .putHeader(
                "Content-Security-Policy",
                (path.equals(FRAME) ? FRAME_POLICY : POLICY).formatted(nonce))
            .putHeader("X-Content-Type-Options", "nosniff")
            .putHeader("X-DNS-Prefetch-Control", "off")
            .putHeader("Referrer-Policy", "no-referrer");
    if (path.equals(INDEX)) {
      response.putHeader("Cross-Origin-Opener-Policy", "same-origin");
    }
    if (mediaType.equals(HTML)) {
      response
          .putHeader("Cache-Control", "no-store")
          .end(new String(content.plain().array(), UTF_8).replace("{nonce}", nonce));
      return;
    }
    response
        .putHeader("Cache-Control", "no-cache")
        .putHeader("ETag", content.tag())
        .putHeader("Vary", "Accept-Encoding");
    if (content.tag().equals(context.request().getHeader("If-None-Match"))) {
      response.setStatusCode(304).end();
    } else if (String.valueOf(context.request().getHeader("Accept-Encoding")).contains("gzip")) {
      response.putHeader("Content-Encoding", "gzip").end(Buffer.buffer(content.gzipped().array()));
    } else {
      response.end(Buffer.buffer(content.plain().array()));
    }
  }

  private static Content load(String name) {
    try (InputStream in =
        requireNonNull(
            Pages.class.getResourceAsStream("/console/" + name),
            "this jar was built without the console")) {
      byte[] plain = in.readAllBytes();
      var gzipped = new ByteArrayOutputStream();
      try (var out = new GZIPOutputStream(gzipped)) {
        out.write(plain);
      }
      String digest = HexFormat.of().formatHex(Digests.sha256().digest(plain), 0, 16);
      return new Content(
          Bytes.wrap(plain), Bytes.wrap(gzipped.toByteArray()), "W/\"" + digest + '"');
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
