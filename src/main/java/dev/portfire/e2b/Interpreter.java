package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Watchdog;
import dev.portfire.run.Json;
import dev.portfire.sandbox.CellRequest;
import dev.portfire.sandbox.CellResult;
import dev.portfire.sandbox.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** The code interpreter's HTTP API. */
record Interpreter(Sandboxes sandboxes) {
  private static final Duration KEEP_ALIVE = Duration.ofSeconds(5);

  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.of("RunCell", Door.INTERPRETER, "POST /execute", this::execute),
        Endpoint.of("CreateContext", Door.INTERPRETER, "POST /contexts", this::create),
        Endpoint.of(
            "ListContexts",
            Door.INTERPRETER,
            "GET /contexts",
            call -> call.send(200, sandboxes.cells().list(call.client(), call.id()).contexts())),
        Endpoint.of(
            "RestartContext",
            Door.INTERPRETER,
            "POST /contexts/*/restart",
            call -> call.send(200, sandboxes.cells().restart(call.client(), contextOf(call)))),
        Endpoint.of(
            "DeleteContext",
            Door.INTERPRETER,
            "DELETE /contexts/*",
            call -> call.send(200, sandboxes.cells().delete(call.client(), contextOf(call)))));
  }

  private static CellRequest.AtContext contextOf(Call call) {
    return new CellRequest.AtContext(call.id(), call.parts().getFirst());
  }

  /** E2B's contexts are all root's. Here only one in root's own home is. */
  private void create(Call call) throws IOException {
    Asked asked = call.body();
    String cwd = asked.text("cwd");
    var request =
        new CellRequest.ContextRequest(
            call.id(),
            asked.text("language"),
            cwd,
            cwd != null && cwd.matches("(?s)/root(/.*)?") ? "root" : null);
    asked.done();
    call.send(200, sandboxes.cells().create(call.client(), request));
  }

  private static byte[] line(ObjectNode message) throws IOException {
    return (new String(Call.bytesOf(message), UTF_8) + "\n").getBytes(UTF_8);
  }

  private static ObjectNode typed(String type) {
    return Call.object().put("type", type);
  }

  /** No timeout reaches us: a client that has had enough hangs up. */
  private void execute(Call call) throws IOException {
    Asked asked = call.body();
    Limits most = sandboxes.processes().ceilings(call.caller(), call.sandbox().tenant());
    var request =
        new CellRequest(
            call.id(),
            asked.required("code"),
            asked.text("language"),
            asked.text("context_id"),
            ProcessCalls.variablesOf(call.sandbox(), asked.pairs("env_vars")),
            most.timeoutMs(),
            most.outputBytes());
    asked.done();
    byte[] alive = line(typed("keepalive"));
    try (var lines = new Pulse(call.parley().reply(200, "application/x-ndjson"));
        var _ = new Watchdog(KEEP_ALIVE, lines::beat)) {
      lines.beatWith(alive, KEEP_ALIVE);
      try {
        sandboxes.cells().stream(call.client(), request, event -> pass(event, lines));
      } catch (Refusal refusal) {
        if (!lines.closeUnlessBegun()) {
          throw refusal;
        }
        call.parley().wasRefused(refusal);
        lines.send(
            line(
                errorOf(
                    new CellResult.CellException("SandboxError", Errors.messageOf(refusal), ""))));
      }
      lines.end(line(typed("end_of_execution")));
    }
  }

  private static ObjectNode errorOf(CellResult.CellException exception) {
    return typed("error")
        .put("name", exception.name())
        .put("value", exception.value())
        .put("traceback", exception.traceback());
  }

  private static ObjectNode output(String stream, String text) {
    return typed(stream).put("text", text).put("timestamp", Instant.now().toString());
  }

  private static void pass(CellResult.CellEvent event, Pulse lines) throws IOException {
    if (event.executionCount() != null) {
      lines.send(
          line(typed("number_of_executions").put("execution_count", event.executionCount())));
    } else if (event.text() != null) {
      lines.send(line(output(event.type(), event.text())));
    } else if (event.display() != null) {
      lines.send(line(resultOf(event.display())));
    } else if (event.result() != null) {
      if (event.result().truncated()) {
        lines.send(
            line(
                output(
                    "stderr",
                    "portfire: some of the output was over its limit, and was dropped\n")));
      }
      if (event.result().exception() != null) {
        lines.send(line(errorOf(event.result().exception())));
      }
    }
  }

  private static ObjectNode resultOf(CellResult.Display display) {
    ObjectNode result = typed("result").put("is_main_result", display.main());
    Json.tree(display)
        .forEachEntry((form, value) -> result.set(form.replace("_base64", ""), value));
    result.remove("main");
    String text = requireNonNullElse(display.text(), "");
    if (text.matches("(?s)'.*'|\".*\"")) {
      result.put("text", text.substring(1, text.length() - 1));
    }
    return result;
  }
}
