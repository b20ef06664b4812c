package dev.portfire.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.api.Core;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import dev.portfire.run.Run;
import dev.portfire.run.RunRequest;
import dev.portfire.run.RunResult;
import dev.portfire.run.Runs;
import dev.portfire.sandbox.CellRequest;
import dev.portfire.sandbox.CellResult;
import dev.portfire.sandbox.Client;
import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.Harvest;
import dev.portfire.sandbox.ProcessRequest;
import dev.portfire.sandbox.ProcessResult;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.SandboxRequest;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.template.Shipped;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import io.modelcontextprotocol.spec.McpSchema;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/** What each tool does. The SDK has checked its arguments against its schema. */
final class Tools {
  private static final Pattern NEEDS_LIBRARIES =
      Pattern.compile(
          "(?m)^\\s*(import|from) +([\\w. ]+, *){0,20}(numpy|pandas|matplotlib|PIL)\\b");

  /** A program that only shows its figures would leave no file to collect. */
  private static final String SAVE_FIGURES =
      """

      if _plots := __import__("sys").modules.get("matplotlib.pyplot"):
          if not __import__("glob").glob("*.png"):
              for _number in _plots.get_fignums():
                  _plots.figure(_number).savefig(f"figure{_number}.png")
      """;

  private static final int MAX_FILE_BYTES = 3 << 20;
  private static final long IDLE_MS = Duration.ofMinutes(30).toMillis();

  private final Core core;
  private final Sandboxes sandboxes;
  private final Overflow overflow;

  Tools(Core core) {
    this.core = core;
    Fleet fleet = core.fleet();
    overflow = new Overflow(fleet == null ? () -> "" : fleet::lease);
    sandboxes = requireNonNull(core.sandboxes());
  }

  McpSchema.CallToolResult call(Client client, String tool, JsonNode asked) {
    var answer = new Answer(overflow, client.caller());
    try {
      if (client.hungUp().isDone()) {
        throw new Refusal(ErrorCode.INTERRUPTED, "the call was cancelled");
      }
      switch (tool) {
        case "run_code" -> {
          if (asked.has("sandbox_id")) {
            runCell(client, asked, answer);
          } else {
            run(client, asked, answer);
          }
        }
        case "create_sandbox" -> create(client, asked, answer);
        case "run_command" -> runCommand(client, asked, answer);
        case "write_file" -> write(client, asked, answer);
        case "read_file" -> read(client, asked, answer);
        case "end_sandbox" ->
            answer.say("Ended " + sandboxes.kill(client.caller(), idOf(asked)).id() + ".");
        case "read_output" ->
            answer.say(
                overflow.read(
                    client.caller(),
                    asked.path("output_id").asText(),
                    asked.path("offset").asLong()));
        default -> throw Refusal.notFound("tool", tool);
      }
    } catch (InterruptedException | RuntimeException e) {
      answer.refused(Refusal.from(e));
    }
    return answer.result();
  }

  private static String idOf(JsonNode asked) {
    return asked.path("sandbox_id").asText();
  }

  private static ObjectNode some(JsonNode asked, String... names) {
    return asked.<ObjectNode>deepCopy().retain(names);
  }

  /** The fields that a run and a sandbox share. */
  private static ObjectNode machineOf(JsonNode asked) {
    ObjectNode request = some(asked, "template");
    request.set("limits", some(asked, "memory_mib", "timeout_ms"));
    if (!asked.path("allow_hosts").isEmpty()) {
      request.putObject("network").set("allow", asked.get("allow_hosts"));
    }
    return request;
  }

  private void run(Client client, JsonNode asked, Answer answer) throws InterruptedException {
    String code = asked.path("code").asText();
    ObjectNode request =
        machineOf(asked).put("code", code).put("language", asked.path("language").asText("python"));
    request.putArray("collect").add("*.png").add("*.jpg").add("*.jpeg");
    if (request.get("language").asText().equalsIgnoreCase("python")
        && NEEDS_LIBRARIES.matcher(code).find()) {
      request
          .put("code", code + SAVE_FIGURES)
          .put("template", asked.path("template").asText(Shipped.INTERPRETER));
    }
    Run run =
        core.runs()
            .submit(
                client.caller(),
                Json.read(request, RunRequest.class),
                Runs.Envelope.NONE,
                client.memory());
    var _ = client.hungUp().thenRun(run::cancel);
    RunResult result = run.await();
    client.memory().force(result.files().stream().mapToLong(Harvest.CollectedFile::size).sum());
    if (result.compile() != null && result.status() == RunResult.Status.COMPILE_FAILED) {
      answer.show("", result.compile().stdout()).show("", result.compile().stderr());
    }
    answer
        .show("", result.stdout())
        .show("stderr", result.stderr())
        .ended(result.status().word(), result.exitCode(), result.signal(), result.limitsHit())
        .denied(result.denied());
    result.files().forEach(file -> answer.showImage(file.contentBase64().array()));
  }

  private void create(Client client, JsonNode asked, Answer answer) {
    Caller caller = client.caller();
    ObjectNode request =
        machineOf(asked)
            .put("template", asked.path("template").asText(Shipped.INTERPRETER))
            .put("ttl_ms", sandboxes.options().longestTtl().toMillis())
            .put("idle_ms", Math.min(IDLE_MS, sandboxes.options().longestTtl().toMillis()));
    SandboxInfo made = sandboxes.create(caller, Json.read(request, SandboxRequest.class));
    if (client.hungUp().isDone()) {
      sandboxes.kill(caller, made.id());
    }
    answer.say(
        "sandbox_id: "
            + made.id()
            + "\nIt ends after %d minutes without a call. End it when you are done."
                .formatted(made.idleMs() / 60_000));
  }

  private void runCell(Client client, JsonNode asked, Answer answer) {
    for (String field : List.of("template", "memory_mib", "allow_hosts")) {
      if (asked.has(field)) {
        throw Refusal.invalid(
            field, "is fixed when a sandbox is made. Leave it out, or give it to create_sandbox");
      }
    }
    CellResult result =
        sandboxes
            .cells()
            .run(
                client,
                Json.read(
                    some(asked, "code", "language", "timeout_ms").put("id", idOf(asked)),
                    CellRequest.class));
    answer.show("", result.stdout()).show("stderr", result.stderr());
    for (CellResult.Display display : result.displays()) {
      Bytes image = display.pngBase64() != null ? display.pngBase64() : display.jpegBase64();
      if (image == null || !answer.showImage(image.array())) {
        answer.show("", display.markdown() != null ? display.markdown() : display.text());
      }
    }
    CellResult.CellException exception = result.exception();
    if (exception != null) {
      answer
          .show("", exception.traceback())
          .fail(Text.printable(exception.name() + ": " + exception.value(), 1000));
    }
    if (result.status() == CellResult.CellStatus.TIMED_OUT) {
      answer.say(Answer.adviceOn(Limit.TIMEOUT_MS) + " Its variables are kept.");
    }
    if (result.truncated()) {
      answer.say(Answer.adviceOn(Limit.OUTPUT_BYTES));
    }
    addDenials(client, asked, answer);
  }

  /** A sandbox's denials add up, so they are told only where they may explain something. */
  private void addDenials(Client client, JsonNode asked, Answer answer) {
    if (answer.hasFailed() && client.caller().has(Scope.READ)) {
      answer.denied(sandboxes.get(client.caller(), idOf(asked)).denied());
    }
  }

  private void runCommand(Client client, JsonNode asked, Answer answer) {
    var request =
        Json.read(
            some(asked, "timeout_ms", "cwd")
                .put("id", idOf(asked))
                .put("shell", asked.path("command").asText()),
            ProcessRequest.class);
    ProcessResult result = sandboxes.processes().execUntilHangUp(client, request);
    answer
        .show("", result.stdout())
        .show("stderr", result.stderr())
        .ended(result.status().word(), result.exitCode(), result.signal(), result.limitsHit());
    addDenials(client, asked, answer);
  }

  private void write(Client client, JsonNode asked, Answer answer) {
    FileInfo file =
        sandboxes
            .files()
            .write(
                client,
                new FileInfo.WriteRequest(idOf(asked), asked.path("path").asText(), null, null),
                new ByteArrayInputStream(asked.path("content").asText().getBytes(UTF_8)));
    answer.say("Wrote " + file.size() + " bytes to " + file.path() + ".");
  }

  private void read(Client client, JsonNode asked, Answer answer) {
    var content =
        new ByteArrayOutputStream() {
          @Override
          public synchronized void write(byte[] data, int from, int length) {
            if (size() + length > MAX_FILE_BYTES) {
              throw Refusal.invalid(
                  "path",
                  "is over "
                      + (MAX_FILE_BYTES >> 20)
                      + " MiB. Look at a part of it with run_command");
            }
            client.memory().grow(4L * length);
            super.write(data, from, length);
          }
        };
    sandboxes
        .files()
        .read(
            client,
            new FileInfo.ReadRequest(idOf(asked), asked.path("path").asText(), null, null),
            content);
    byte[] bytes = content.toByteArray();
    if (bytes.length == 0) {
      answer.say("The file is empty.");
    } else if (!answer.showImage(bytes)) {
      answer.show(
          "",
          Text.decode(bytes, bytes.length)
              .orElse("It is neither text nor an image. Look into it with run_code."));
    }
  }
}
