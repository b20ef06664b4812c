package dev.portfire.gate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** One run's tools, behind the guest's socket: one JSON request in, and one reply out. */
final class Toolbox {
  private static final int MAX_REQUEST = 1 << 20;
  private static final int MAX_AT_ONCE = 8;

  private final Services gate;
  private final Subject run;
  private final Reach reach;
  private final List<Tool> tools;
  private final Parts parts;
  private final Semaphore turns = new Semaphore(MAX_AT_ONCE, true);

  Toolbox(Services gate, Subject run, Reach reach, List<Tool> tools, Parts parts) {
    this.gate = gate;
    this.run = run;
    this.reach = reach;
    this.tools = tools;
    this.parts = parts;
  }

  /** Calls beyond those that may be under way wait for their turn, unread. */
  void serve(ChannelStream stream, Sockets sockets) throws IOException {
    try {
      while (!turns.tryAcquire(1, TimeUnit.SECONDS)) {
        if (!stream.isWritable()) {
          return;
        }
      }
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
    try {
      stream.accept();
      Wire guest = Wire.toGuest(stream);
      guest
          .getOutputStream()
          .write(
              GateJson.bytes(answer(guest.getInputStream().readNBytes(MAX_REQUEST + 1), sockets)));
      stream.finish();
    } finally {
      turns.release();
    }
  }

  private Map<String, Object> answer(byte[] wire, Sockets sockets) throws IOException {
    String name = "a tool";
    try {
      JsonNode request = parse(wire);
      if (request.path("list").booleanValue()) {
        return Map.of(
            "result",
            tools.stream()
                .map(
                    tool ->
                        new Tool(
                            null,
                            tool.name(),
                            requireNonNullElse(tool.description(), ""),
                            tool.inputSchema(),
                            tool.outputSchema(),
                            null,
                            null,
                            null,
                            null,
                            null,
                            null,
                            null))
                .toList());
      }
      String asked = request.path("tool").asText();
      name = asked;
      Tool tool =
          tools.stream()
              .filter(each -> asked.equalsIgnoreCase(each.name()))
              .findFirst()
              .orElseThrow(
                  () -> new ToolCall.Failure("unknown_tool", "this run was not given that tool"));
      JsonNode arguments =
          request.has("arguments")
              ? request.get("arguments")
              : JsonNodeFactory.instance.objectNode();
      JsonNode result = new ToolCall(gate, run, reach, parts, tool, sockets).carryOut(arguments);
      parts
          .journal()
          .allowed(
              Denial.Kind.TOOL,
              requireNonNull(tool.name()),
              Map.of("arguments_sha256", GateJson.digest(arguments)));
      return Map.of("result", result);
    } catch (ToolCall.Failure failure) {
      parts.journal().denied(name, failure.denied);
      return Map.of("error", Map.of("code", failure.code, "message", failure.denied.reason()));
    }
  }

  private static JsonNode parse(byte[] wire) throws ToolCall.Failure {
    try {
      if (wire.length > MAX_REQUEST) {
        throw new Malformed("it is over " + (MAX_REQUEST >> 20) + " MiB");
      }
      return GateJson.parse(wire);
    } catch (Malformed e) {
      throw new ToolCall.Failure("invalid_arguments", "the call cannot be read: " + e.getMessage());
    }
  }
}
