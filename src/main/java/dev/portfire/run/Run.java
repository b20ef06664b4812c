package dev.portfire.run;

import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Client;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.watch.Trace;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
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

  /** What has entered the trace. */
  public record Traced(String type, Trace trace) {}

  /** Takes output as it happens. */
  public interface Listener {
    void accept(Output output) throws IOException;

    default void traced(Traced news) throws IOException {}
  }

  private final RunResult.Header header;
  private final Stdin stdin;
  private final Capture stdout = new Capture();
  private final Capture stderr = new Capture();
  private final CompletableFuture<RunResult> outcome = new CompletableFuture<>();
  private final List<Trace> traces = new ArrayList<>();
  private Runnable onCancel = () -> {};
  private volatile @Nullable Timeline timeline;
  private boolean started;
  private boolean cancelled;

  Run(RunResult.Header header, boolean stdinOpen) {
    this.header = header;
    this.stdin = new Stdin(stdinOpen);
  }

  /** A run that is over, from its record. Its output is in its result, and has no events. */
  static Run of(RunResult record) {
    var run = new Run(record.header(), false);
    run.finish(record);
    return run;
  }

  public String id() {
    return header.id();
  }

  RunResult.Header header() {
    return header;
  }

  Stdin stdin() {
    return stdin;
  }

  /** Where it stands now, without output. */
  public synchronized RunResult standing() {
    return outcome.isDone()
        ? outcome.resultNow().summary()
        : header.withoutResult(
            started ? RunResult.Status.RUNNING : RunResult.Status.QUEUED, null, null);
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

  /** Throws the refusal if the program has no result. */
  public synchronized RunResult await() throws InterruptedException {
    while (!outcome.isDone()) {
      wait();
    }
    RunResult result = outcome.resultNow();
    if (result.error() != null) {
      throw new Refusal(result.error().code(), result.error().detail());
    }
    return result;
  }

  synchronized void awaitEnd(Duration limit) throws InterruptedException {
    for (var deadline = Deadline.in(limit); !outcome.isDone() && !deadline.hasPassed(); ) {
      wait(deadline.left().toMillis() + 1);
    }
  }

  /** The same as {@link #follow}, with events of both kinds going to one place. */
  public void followAll(Client.Events<Record> events) throws IOException, InterruptedException {
    follow(
        new Listener() {
          @Override
          public void accept(Output output) throws IOException {
            events.send(output);
          }

          @Override
          public void traced(Traced news) throws IOException {
            events.send(news);
          }
        });
  }

  /** Passes on all the output, from its beginning, and returns at the run's end. */
  public void follow(Listener listener) throws IOException, InterruptedException {
    int out = 0;
    int err = 0;
    int traced = 0;
    while (awaitMore(out + err + traced)) {
      for (Trace piece : tracesFrom(traced)) {
        listener.traced(new Traced("trace", piece));
        traced++;
      }
      out += pass(listener, "stdout", slice(stdout, out));
      err += pass(listener, "stderr", slice(stderr, err));
    }
  }

  private synchronized boolean awaitMore(int seen) throws InterruptedException {
    while (stdout.length() + stderr.length() + traces.size() == seen && !outcome.isDone()) {
      wait();
    }
    return stdout.length() + stderr.length() + traces.size() > seen;
  }

  private synchronized List<Trace> tracesFrom(int first) {
    return List.copyOf(traces.subList(first, traces.size()));
  }

  synchronized void record(Trace news) {
    traces.add(news);
    notifyAll();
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

  /** Counts the result against the share, from when it is there until its reader has taken it. */
  public Closeable chargeTo(ByteBudget.Share share) {
    CompletableFuture<Void> charged = outcome.thenAccept(result -> share.force(result.weight()));
    return () -> {
      var _ = charged.thenRun(share::close);
    };
  }

  /** Says how to stop the step that now begins. Refuses to begin it if the run is cancelled. */
  synchronized void proceed(Runnable stop) {
    if (cancelled) {
      throw cancelledEarly();
    }
    onCancel = stop;
  }

  static Refusal cancelledEarly() {
    return new Refusal(ErrorCode.NOT_STARTED, "the run was cancelled before its program started");
  }

  synchronized long outputBytes() {
    return (long) stdout.length() + stderr.length();
  }

  /** Whether it has left this process before its start, to wait for another. */
  synchronized boolean wasPutBack() {
    return !started && outcome.isDone() && outcome.resultNow().endedAt() == null;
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

  synchronized <T> T render(BiFunction<Capture.Rendering, Capture.Rendering, T> compose) {
    return compose.apply(stdout.render(), stderr.render());
  }

  /** Where its time went, once it is over and if this process saw that. */
  public Optional<String> serverTiming(Duration total) {
    return Optional.ofNullable(timeline).map(its -> its.serverTiming(total));
  }

  void finish(RunResult result, Timeline its) {
    timeline = its;
    finish(result);
  }

  void finish(RunResult result) {
    outcome.complete(result);
    synchronized (this) {
      onCancel = () -> {};
      stdin.abandon();
      notifyAll();
    }
  }
}
