package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.channel.Jobs;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.ProcessRequest;
import dev.portfire.sandbox.ProcessResult;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.Sandboxes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The service {@code process.Process}. */
record ProcessCalls(Sandboxes sandboxes) {
  private static final String SERVICE = "process.Process";
  private static final Map<String, Long> SIGNALS =
      Map.of("SIGNAL_SIGKILL", 9L, "SIGNAL_SIGTERM", 15L);
  private static final Map<Integer, String> DEATHS =
      Map.of(
          1,
          "hangup",
          2,
          "interrupt",
          6,
          "aborted",
          9,
          "killed",
          11,
          "segmentation fault",
          15,
          "terminated");

  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.rpc(SERVICE, "Start", Door.RPC_STREAM, this::start),
        Endpoint.rpc(SERVICE, "Connect", Door.RPC_STREAM, this::connect),
        Endpoint.rpc(SERVICE, "StreamInput", Door.RPC_STREAM, this::streamInput),
        onProcess(
            "SendInput", (call, asked, pid) -> write(call, pid, asked, asked.object("input"))),
        onProcess("CloseStdin", this::closeStdin),
        onProcess("SendSignal", this::signal),
        onProcess("Update", this::resize),
        Endpoint.rpc(SERVICE, "List", Door.RPC, this::list));
  }

  private interface Action {
    void take(Call call, Asked asked, long pid);
  }

  private static Endpoint onProcess(String name, Action action) {
    return Endpoint.rpc(
        SERVICE,
        name,
        Door.RPC,
        call -> {
          Asked asked = call.body();
          action.take(call, asked, pidOf(asked));
          call.send(200, Map.of());
        });
  }

  private static long pidOf(Asked asked) {
    return asked.object("process").number("pid", 0, 0, Integer.MAX_VALUE);
  }

  private static Map<String, Object> event(String kind, Object content) {
    return Map.of("event", Map.of(kind, content));
  }

  /** What E2B puts in every process's environment. */
  static Map<String, String> variablesOf(SandboxInfo sandbox, Map<String, String> own) {
    Map<String, String> env =
        new HashMap<>(
            Map.of(
                "E2B_SANDBOX",
                "true",
                "E2B_SANDBOX_ID",
                sandbox.id(),
                "E2B_TEMPLATE_ID",
                Views.templateOf(sandbox)));
    env.putAll(own);
    return env;
  }

  private static ProcessRequest.TerminalSize sizeOf(Asked asked) {
    Asked size = asked.object("pty").object("size");
    return new ProcessRequest.TerminalSize(size.number("cols"), size.number("rows"));
  }

  private void start(Call call) throws IOException {
    Asked asked = Frames.first(call);
    Asked process = asked.object("process");
    String cwd = process.text("cwd");
    var request =
        new ProcessRequest(
            call.id(),
            Stream.concat(Stream.of(process.required("cmd")), process.texts("args").stream())
                .toList(),
            null,
            call.user(),
            cwd == null || cwd.isEmpty() ? null : cwd,
            variablesOf(call.sandbox(), process.pairs("envs")),
            null,
            null,
            asked.flag("stdin", true),
            asked.has("pty") ? sizeOf(asked) : null,
            true,
            Frames.timeoutOf(call).map(Duration::toMillis).orElse(null),
            null);
    asked.done();
    Frames.serve(
        call,
        event("keepalive", Map.of()),
        (client, frames) ->
            sandboxes.processes().stream(
                client, request, each -> pass(each, request.pty() != null, frames)));
  }

  private ProcessResult.ProcessInfo running(Call call, long pid) {
    return running(call)
        .filter(each -> each.pid() == pid)
        .findFirst()
        .orElseThrow(() -> Refusal.notFound("process", Long.toString(pid)));
  }

  private Stream<ProcessResult.ProcessInfo> running(Call call) {
    return sandboxes.processes().list(call.client(), call.id()).processes().stream()
        .filter(ProcessResult.ProcessInfo::running);
  }

  private void connect(Call call) throws IOException {
    Asked asked = Frames.first(call);
    long pid = pidOf(asked);
    asked.done();
    boolean pty = running(call, pid).pty();
    Frames.serve(
        call,
        event("keepalive", Map.of()),
        (client, frames) ->
            sandboxes
                .processes()
                .follow(
                    client,
                    new ProcessRequest.FollowRequest(call.id(), pid, Jobs.NOW, Jobs.NOW),
                    each -> pass(each, pty, frames)));
  }

  private static void pass(ProcessResult.ProcessEvent event, boolean pty, Frames frames)
      throws IOException {
    if (event.type().equals("started")) {
      frames.send(event("start", Map.of("pid", event.pid())));
    } else if (event.dataBase64() != null) {
      frames.send(event("data", Map.of(pty ? "pty" : event.type(), event.dataBase64().array())));
    } else if (event.result() != null) {
      frames.send(event("end", endOf(event.result())));
    }
  }

  private static ObjectNode endOf(ProcessResult result) {
    if (result.status() == ProcessResult.ProcessStatus.TIMED_OUT) {
      throw Frames.timedOut();
    }
    int code = requireNonNullElse(result.exitCode(), -1);
    String status =
        code >= 0
            ? "exit status " + code
            : "signal: "
                + DEATHS.getOrDefault(
                    requireNonNullElse(result.signal(), 0), String.valueOf(result.signal()))
                + (result.status() == ProcessResult.ProcessStatus.OUT_OF_MEMORY
                    ? " (out of memory)"
                    : "");
    ObjectNode end =
        Call.object().put("exitCode", code).put("exited", code >= 0).put("status", status);
    return code == 0 ? end : end.put("error", status);
  }

  private void write(Call call, long pid, Asked whole, Asked input) {
    byte[] data = input.bytes(input.has("pty") ? "pty" : "stdin");
    whole.done();
    sandboxes
        .processes()
        .write(
            call.client(),
            new ProcessRequest.StdinRequest(call.id(), pid, false),
            new ByteArrayInputStream(data));
  }

  private void streamInput(Call call) throws IOException {
    long pid = 0;
    for (Optional<Asked> next = Frames.next(call); next.isPresent(); next = Frames.next(call)) {
      Asked message = next.get();
      if (message.has("start")) {
        pid = pidOf(message.object("start"));
      } else if (message.has("data")) {
        write(call, pid, message, message.object("data").object("input"));
      }
      message.done();
    }
    Frames.serve(call, Map.of(), (_, frames) -> frames.send(Map.of()));
  }

  private void closeStdin(Call call, Asked asked, long pid) {
    asked.done();
    sandboxes
        .processes()
        .write(
            call.client(),
            new ProcessRequest.StdinRequest(call.id(), pid, true),
            InputStream.nullInputStream());
  }

  private void signal(Call call, Asked asked, long pid) {
    Long signal = SIGNALS.get(asked.required("signal"));
    if (signal == null) {
      throw Refusal.invalid("signal", "must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
    }
    asked.done();
    running(call, pid);
    sandboxes
        .processes()
        .signal(call.client(), new ProcessRequest.SignalRequest(call.id(), pid, signal));
  }

  private void resize(Call call, Asked asked, long pid) {
    ProcessRequest.TerminalSize size = sizeOf(asked);
    asked.done();
    sandboxes
        .processes()
        .resize(
            call.client(),
            new ProcessRequest.ResizeRequest(call.id(), pid, size.columns(), size.rows()));
  }

  private void list(Call call) throws IOException {
    call.body().done();
    ArrayNode all = Call.object().arrayNode();
    running(call)
        .filter(each -> each.command() != null && !each.command().isEmpty())
        .forEach(
            each ->
                all.addObject()
                    .put("pid", each.pid())
                    .putObject("config")
                    .put("cmd", each.command().getFirst())
                    .put("cwd", each.cwd())
                    .set("args", Call.tree(each.command().subList(1, each.command().size()))));
    call.send(200, Map.of("processes", all));
  }
}
