package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Refusal;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A REST call's streams. The response begins with the first that is written, so until then a
 * refusal has its own status.
 */
final class RestWires implements Wires {
  static final String BYTES = "application/octet-stream";

  private final Exchange exchange;
  private final InputStream body;
  private final Format format;
  private @Nullable Reply reply;

  RestWires(Exchange exchange, InputStream body) {
    this.exchange = exchange;
    this.body = body;
    format = exchange.format() == Format.SSE ? Format.SSE : Format.NDJSON;
  }

  @Override
  public CompletableFuture<?> hungUp() {
    return exchange.hungUp();
  }

  @Override
  public InputStream body() {
    return body;
  }

  private Reply reply(String mediaType) {
    if (reply == null) {
      exchange.header("X-Content-Type-Options", "nosniff");
      reply = exchange.reply(200, mediaType);
    }
    return reply;
  }

  @Override
  public OutputStream bytes() {
    return reply(BYTES);
  }

  @Override
  public void send(Record event) throws IOException {
    Reply out = reply(format.mediaType());
    format.event(out, event);
    out.flush();
  }

  /**
   * Carries out the call. A download that fails halfway is cut off, so that it cannot pass for
   * whole.
   */
  void serve(Route<?, ?> route, Route.Call call, JsonNode fields)
      throws IOException, InterruptedException {
    try {
      Record answer = route.answer(call, fields);
      if (answer != null) {
        exchange.send(route.status(), answer);
        return;
      }
    } catch (Refusal refusal) {
      if (route.kind() != Route.Kind.EVENTS || reply == null) {
        throw refusal;
      }
      send(Problem.of(refusal));
    }
    reply(route.kind() == Route.Kind.EVENTS ? format.mediaType() : BYTES).end();
  }
}
