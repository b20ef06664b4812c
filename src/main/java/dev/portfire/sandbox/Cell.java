package dev.portfire.sandbox;

import dev.portfire.channel.Jobs;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import dev.portfire.template.Kernel;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One cell, from its turn to its end. It is seen through even when its client has gone. */
final class Cell {
  /** Ends the following of an interpreter, which itself goes on. */
  private static final class Over extends RuntimeException {
    Over() {
      super(null, null, false, false);
    }
  }

  private final Use use;
  private final Contexts contexts;
  private final Contexts.Slot slot;
  private final Contexts.Interpreter interpreter;
  private final CellOutput output;
  private final Duration grace;
  private final CompletableFuture<Boolean> begun = new CompletableFuture<>();
  private final CompletableFuture<CellResult.CellStatus> stopped = new CompletableFuture<>();
  private boolean over;

  Cell(
      Use use,
      Contexts contexts,
      Contexts.Slot slot,
      Contexts.Interpreter interpreter,
      CellOutput output,
      Duration grace) {
    this.use = use;
    this.contexts = contexts;
    this.slot = slot;
    this.interpreter = interpreter;
    this.output = output;
    this.grace = grace;
    var _ = stopped.thenRunAsync(this::stop, Thread::startVirtualThread);
  }

  void interrupt() {
    stopped.complete(CellResult.CellStatus.INTERRUPTED);
  }

  /**
   * A new interpreter would die of an early signal. An old one may still be at a cell that a pause
   * parted from its client. One that takes no notice within the grace loses its state.
   */
  private void stop() {
    if (!begun.isDone() && !interpreter.isNew()) {
      unlessOver(this::signal);
    }
    var _ = begun.thenRunAsync(() -> Undo.quietly(this::insist), Thread::startVirtualThread);
    var _ = new Watchdog(grace, () -> unlessOver(this::kill));
  }

  private void insist() throws IOException {
    unlessOver(this::signal);
    if (slot.mayMissInterrupt()) {
      Waits.sleep(Contexts.SECOND_INTERRUPT);
      unlessOver(this::signal);
    }
  }

  private synchronized void unlessOver(Closeable step) {
    if (!over) {
      Undo.quietly(step);
    }
  }

  private void signal() throws IOException {
    Contexts.signal(use, interpreter.pid(), Contexts.SIGINT);
  }

  CellResult run(String code, Map<String, String> variables, Duration timeout) throws IOException {
    byte[] request = Kernel.request(output.mark(), variables, code);
    long from = interpreter.isNew() ? 0 : Jobs.NOW;
    try (var _ = new Watchdog(timeout, () -> stopped.complete(CellResult.CellStatus.TIMED_OUT))) {
      return lost(
          new Following(use, interpreter.pid(), from, from, event -> take(event, request))
              .announcing()
              .toTheEnd());
    } catch (Over ended) {
      CellResult.CellException exception = output.exception();
      CellResult.CellStatus status =
          exception == null
              ? CellResult.CellStatus.OK
              : stopped.getNow(CellResult.CellStatus.FAILED);
      return output.result(slot.context.id(), status, exception);
    } catch (Refusal refusal) {
      if (refusal.code() != ErrorCode.NOT_FOUND) {
        throw refusal;
      }
      return lost(null);
    } finally {
      synchronized (this) {
        over = true;
      }
    }
  }

  private void kill() throws IOException {
    contexts.lost(use, slot, interpreter.pid());
  }

  private void take(ProcessResult.ProcessEvent event, byte[] request) {
    if (event.type().equals("started")) {
      var data =
          new SequenceInputStream(
              new ByteArrayInputStream(interpreter.greeting().array()),
              new ByteArrayInputStream(request));
      // If it takes none, it has ended, and that shows in its output.
      var _ =
          Waits.start(
              () -> {
                Launcher.feed(use, interpreter.pid(), data, false);
                return data;
              });
    }
    output.take(event);
    if (output.isOver()) {
      throw new Over();
    }
    if (output.hasBegun()) {
      begun.complete(true);
    }
  }

  private CellResult lost(@Nullable ProcessResult end) throws IOException {
    kill();
    String how =
        end == null
            ? "had ended"
            : switch (end.status()) {
              case EXITED -> "exited with " + end.exitCode();
              case OUT_OF_MEMORY -> "ran out of memory";
              case SIGNALLED, TIMED_OUT, RUNNING ->
                  stopped.isDone()
                      ? "took no notice of an interrupt, and was killed"
                      : "was ended by signal " + end.signal();
            };
    String words = output.hasBegun() ? "" : output.lastWords();
    return output.result(
        slot.context.id(),
        CellResult.CellStatus.LOST,
        new CellResult.CellException(
            "ContextLost",
            "the interpreter "
                + how
                + (words.isEmpty() ? "" : ": " + words)
                + ". The next cell starts afresh",
            ""));
  }
}
