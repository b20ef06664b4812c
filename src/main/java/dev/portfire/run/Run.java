package dev.portfire.run;

import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A run as its callers see it. Output is kept here, so a slow reader holds up neither the program
 * nor its VM. All waits end when the run does, and each of its steps has a deadline.
 */
public final class Run {
  private static final int EVENT_BYTES = 48 << 10;

  /** A piece of output. */
  public record Output(String type, Bytes dataBase64) {}

  /** Takes output as it happens. */
  public interface Listener {
    void accept(Output output) throws IOException;
  }

  private final String id = Ids.next();
  private final Caller owner;
  private final Stdin stdin;
  private final Capture stdout = new Capture();
  private final Capture stderr = new Capture();
  private final CompletableFuture<RunResult> outcome = new CompletableFuture<>();
  private Runnable onCancel = () -> {};
  private boolean started;
  private boolean cancelled;

  Run(Caller owner, boolean stdinOpen) {
    this.owner = owner;
    this.stdin = new Stdin(stdinOpen);
  }

  public String id() {
    return id;
  }

  Caller owner() {
    return owner;
  }

  Stdin stdin() {
    return stdin;
  }

  /** Throws the refusal if the program never starts. */
  public synchronized void awaitStart() throws InterruptedException {
    while (!started && !outcome.isDone()) {
      wait();
    }
    if (!started) {
      await();
    }
  }

  /** Throws the refusal if there is no result. */
  public synchronized RunResult await() throws InterruptedException {
    while (!outcome.isDone()) {
      wait();
    }
    if (outcome.isCompletedExceptionally()) {
      throw (Refusal) outcome.exceptionNow();
    }
    return outcome.resultNow();
  }

  /** Passes on all the output, from its beginning, and returns at the run's end. */
  public void follow(Listener listener) throws IOException, InterruptedException {
    int out = 0;
    int err = 0;
    while (awaitMore(out + err)) {
      out += pass(listener, "stdout", slice(stdout, out));
      err += pass(listener, "stderr", slice(stderr, err));
    }
  }

  private synchronized boolean awaitMore(int seen) throws InterruptedException {
    while (stdout.length() + stderr.length() == seen && !outcome.isDone()) {
      wait();
    }
    return stdout.length() + stderr.length() > seen;
  }

  private synchronized Bytes slice(Capture capture, int from) {
    return capture.slice(from, EVENT_BYTES);
  }

  private static int pass(Listener listener, String type, Bytes data) throws IOException {
    if (data.length() > 0) {
      listener.accept(new Output(type, data));
    }
    return data.length();
  }

  /** Never blocks, and does nothing to a run that is over. */
  public void cancel() {
    Runnable action;
    synchronized (this) {
      action = cancelled ? () -> {} : onCancel;
      cancelled = true;
    }
    action.run();
  }

  /** Counts the result against the budget, from when it is there until its reader has taken it. */
  public Closeable chargeTo(ByteBudget budget) {
    ByteBudget.Share share = budget.open();
    CompletableFuture<Void> charged = outcome.thenAccept(result -> share.force(result.weight()));
    return () -> {
      var _ = charged.thenRun(share::close);
    };
  }

  /** Calls back at the end, with the result or the refusal. */
  void whenDone(BiConsumer<@Nullable RunResult, @Nullable Throwable> action) {
    var _ = outcome.whenComplete(action);
  }

  /** Says how to stop the step that now begins. Refuses to begin it if the run is cancelled. */
  synchronized void proceed(Runnable stop) {
    if (cancelled) {
      throw new Refusal(ErrorCode.NOT_STARTED, "the run was cancelled before its program started");
    }
    onCancel = stop;
  }

  synchronized long outputBytes() {
    return (long) stdout.length() + stderr.length();
  }

  synchronized boolean isCancelled() {
    return cancelled;
  }

  synchronized void markStarted() {
    started = true;
    notifyAll();
  }

  synchronized void record(GuestProcess.Pipe pipe, Consumer<Capture> change) {
    if (!outcome.isDone()) {
      change.accept(pipe == GuestProcess.Pipe.STDOUT ? stdout : stderr);
      notifyAll();
    }
  }

  /** The first end stands. */
  void succeed(BiFunction<Capture.Rendering, Capture.Rendering, RunResult> compose) {
    RunResult result;
    synchronized (this) {
      result = compose.apply(stdout.render(), stderr.render());
    }
    outcome.complete(result);
    finish();
  }

  void fail(Refusal refusal) {
    outcome.completeExceptionally(refusal);
    finish();
  }

  private synchronized void finish() {
    onCancel = () -> {};
    stdin.abandon();
    notifyAll();
  }
}
