package dev.portfire.sandbox;

import com.google.common.collect.MapMaker;
import dev.portfire.model.Deadline;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.template.Kernel;
import dev.portfire.watch.Hooks;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The code interpreter: contexts in sandboxes, and the cells that run in them. */
public final class Cells {
  private final Uses uses;
  private final Launcher launcher;
  private final Map<Presence, Contexts> byVm = new MapMaker().weakKeys().makeMap();

  Cells(Uses uses, Launcher launcher) {
    this.uses = uses;
    this.launcher = launcher;
  }

  private Contexts contextsOf(Use use) {
    return byVm.computeIfAbsent(use.presence(), _ -> new Contexts());
  }

  /** With all its output. */
  public CellResult run(Client client, CellRequest request) {
    var stdout = new StringBuilder();
    var stderr = new StringBuilder();
    List<CellResult.Display> displays = new ArrayList<>();
    CellResult result =
        carryOut(
            client,
            request,
            true,
            event -> {
              if (event.text() != null) {
                (event.type().equals("stdout") ? stdout : stderr).append(event.text());
              } else if (event.display() != null) {
                displays.add(event.display());
              }
            });
    return new CellResult(
        result.context(),
        result.status(),
        result.executionCount(),
        stdout.toString(),
        stderr.toString(),
        displays,
        result.exception(),
        result.truncated());
  }

  /** A client that hangs up interrupts its cell, and the context keeps its state. */
  public CellResult stream(
      Client client, CellRequest request, Client.Events<CellResult.CellEvent> events) {
    return carryOut(client, request, false, events);
  }

  private CellResult carryOut(
      Client client,
      CellRequest request,
      boolean collected,
      Client.Events<CellResult.CellEvent> events) {
    String code =
        Refusal.required("code", request.code()).replaceFirst("^\ufeff", "").replace("\r\n", "\n");
    if (code.indexOf(0) >= 0) {
      throw Refusal.invalid("code", "must not contain NUL");
    }
    if (request.language() != null && request.context() != null) {
      throw Refusal.invalid("language", "cannot be given together with context");
    }
    Fields.checkCommandLine("env", Fields.variables(request.env()), List.of());
    var gone = new CompletableFuture<Boolean>();
    var _ = client.hungUp().thenRun(() -> gone.complete(true));
    Consumer<CellResult.CellEvent> sink =
        event -> {
          try {
            if (!gone.isDone()) {
              events.send(event);
            }
          } catch (IOException e) {
            gone.complete(true);
          }
        };
    var patient = new Client(client.caller(), client.memory(), new CompletableFuture<>());
    CellResult result =
        uses.run(
            patient,
            request.id(),
            use ->
                perform(
                    new Client(client.caller(), client.memory(), gone),
                    use,
                    code,
                    request,
                    collected,
                    sink));
    sink.accept(new CellResult.CellEvent("result", null, null, null, result));
    return result;
  }

  private static Kernel kernelOf(@Nullable String language) {
    return language == null ? Kernel.PYTHON : Kernel.of(language);
  }

  private CellResult perform(
      Client client,
      Use use,
      String code,
      CellRequest request,
      boolean collected,
      Consumer<CellResult.CellEvent> sink)
      throws IOException {
    String id = request.context() != null ? request.context() : kernelOf(request.language()).word();
    Limits ceilings = launcher.ceilings(client.caller(), use.row().tenant());
    SandboxInfo.SandboxLimits usual = use.row().blueprint().limits();
    long timeoutMs =
        SandboxOptions.within(
            "timeout_ms", request.timeoutMs(), usual.timeoutMs(), 1, ceilings.timeoutMs());
    long outputBytes =
        SandboxOptions.within(
            "output_bytes", request.outputBytes(), usual.outputBytes(), 0, ceilings.outputBytes());
    Contexts contexts = contextsOf(use);
    Contexts.Slot slot = contexts.find(use, id);
    requireNoHooks(use, slot);
    use.requireThawed();
    launcher.approve(client, use, request);
    var deadline = Deadline.in(Duration.ofMillis(timeoutMs));
    var done = new CompletableFuture<Boolean>();
    try (var turn = new Undo()) {
      turn.own(() -> done.complete(true));
      awaitTurn(client, slot.queue(done), deadline);
      turn.own(() -> slot.present = null);
      var output = new CellOutput(outputBytes, collected, client.memory(), sink);
      var cell =
          new Cell(
              use,
              contexts,
              slot,
              contexts.interpreterOf(use, slot, launcher),
              output,
              uses.patience().answer());
      slot.present = cell;
      var _ = client.hungUp().thenRun(cell::interrupt);
      use.note(
          "cell.started",
          Map.of("context", Text.printable(id, 100), "code_sha256", Digests.of(code)));
      use.expectProcess();
      return cell.run(code, Fields.variables(request.env()), deadline.left());
    }
  }

  /** An interpreter's own imports and evaluation would undo them. */
  private static void requireNoHooks(Use use, Contexts.Slot slot) {
    Hooks hooks = use.passage().measures().hooks();
    if ((hooks.modules() != null || hooks.restrictBuiltins())
        && Kernel.of(slot.context.language()) != Kernel.BASH) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "cells cannot be held to this sandbox's modules or restrict_builtins. Start a process");
    }
  }

  private static void awaitTurn(Client client, CompletableFuture<?> turn, Deadline deadline) {
    CompletableFuture.anyOf(turn, client.hungUp())
        .completeOnTimeout(false, deadline.left().toNanos(), TimeUnit.NANOSECONDS)
        .join();
    if (!turn.isDone() || client.hungUp().isDone()) {
      throw new Refusal(
          ErrorCode.QUEUE_TIMEOUT,
          "an earlier cell kept the context busy, and this one did not run");
    }
  }

  public CellResult.CodeContext create(Client client, CellRequest.ContextRequest request) {
    Kernel kernel = kernelOf(request.language());
    return uses.run(
        client,
        request.id(),
        use -> {
          use.requireThawed();
          Login login = Login.of(use, request.user());
          String cwd =
              request.cwd() == null
                  ? login.directory()
                  : SandboxFiles.requireDirectory(use, login, "cwd", request.cwd());
          var context = new CellResult.CodeContext(Ids.next(), kernel.word(), cwd, login.name());
          contextsOf(use).create(use, context);
          use.note(
              "context.created",
              Map.of("context", context.id(), "user", Text.printable(login.name(), 100)));
          return context;
        });
  }

  public CellResult.ContextList list(Client client, @Nullable String id) {
    return uses.run(client, id, use -> new CellResult.ContextList(contextsOf(use).list(use)));
  }

  private interface Change {
    void make(Use use, Contexts contexts, Contexts.Slot slot) throws IOException;
  }

  private CellResult.CodeContext change(
      Client client, CellRequest.AtContext at, String action, Change change) {
    return uses.run(
        client,
        at.id(),
        use -> {
          use.requireThawed();
          Contexts.Slot slot = contextsOf(use).find(use, Refusal.required("context", at.context()));
          change.make(use, contextsOf(use), slot);
          use.note(action, Map.of("context", Text.printable(slot.context.id(), 100)));
          return slot.context;
        });
  }

  /** Of the cell that runs now, if one does. */
  public CellResult.CodeContext interrupt(Client client, CellRequest.AtContext at) {
    return change(
        client, at, "context.interrupted", (use, contexts, slot) -> contexts.interrupt(use, slot));
  }

  public CellResult.CodeContext restart(Client client, CellRequest.AtContext at) {
    return change(
        client, at, "context.restarted", (use, contexts, slot) -> contexts.end(use, slot, false));
  }

  /** A default one only loses its state. */
  public CellResult.CodeContext delete(Client client, CellRequest.AtContext at) {
    return change(
        client, at, "context.deleted", (use, contexts, slot) -> contexts.end(use, slot, true));
  }
}
