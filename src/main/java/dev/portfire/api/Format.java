package dev.portfire.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.portfire.run.Json;
import dev.portfire.run.RunResult;
import io.vertx.ext.web.MIMEHeader;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;

/** How a run is reported: as one result, or as events. */
enum Format {
  RESULT("application/json", "", ""),
  NDJSON("application/x-ndjson", "", "\n"),
  SSE("text/event-stream", "data: ", "\n\n");

  private final String mediaType;
  private final String before;
  private final String after;

  /** The fields of the content stand beside the type. */
  private record Event(String type, @JsonUnwrapped Object content) {}

  Format(String mediaType, String before, String after) {
    this.mediaType = mediaType;
    this.before = before;
    this.after = after;
  }

  String mediaType() {
    return mediaType;
  }

  static Format of(RoutingContext context) {
    return choose(context.parsedHeaders().accept().stream().map(MIMEHeader::value).toList());
  }

  /** The first of the types, most wanted first, that is ours. */
  static Format choose(List<String> accepted) {
    return accepted.stream()
        .flatMap(
            type ->
                Arrays.stream(values())
                    .filter(format -> format.mediaType.equalsIgnoreCase(type.strip())))
        .findFirst()
        .orElse(RESULT);
  }

  void event(OutputStream out, Object content) throws IOException {
    out.write(before.getBytes(UTF_8));
    Json.write(
        switch (content) {
          case RunResult result -> new Event("result", result);
          case Problem problem -> new Event("error", problem);
          default -> content;
        },
        out);
    out.write(after.getBytes(UTF_8));
  }
}
