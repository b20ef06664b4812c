package dev.portfire.cli;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;

/**
 * Calls that were made on a fixed schedule, whether or not the earlier ones had been answered. Each
 * is timed from when it was due, so a stall counts against all that it held up.
 */
record OpenLoop(List<Call> calls) {
  /** Sleeping ends this much early, and the rest is spun, so that a call is not late by a wake. */
  private static final long SPIN_NANOS = 300_000;

  /** The share of the schedule in which queues and pools find their level. */
  private static final double RAMP = 0.25;

  record Call(long due, Answer answer) {}

  /** {@code call} must not block, and its answers must come. */
  static OpenLoop offer(int count, Duration gap, IntFunction<CompletableFuture<Answer>> call) {
    List<CompletableFuture<Call>> calls = new ArrayList<>();
    long began = System.nanoTime();
    for (int i = 0; i < count; i++) {
      long due = began + i * gap.toNanos();
      for (long left; (left = due - System.nanoTime()) > 0; ) {
        LockSupport.parkNanos(left - SPIN_NANOS);
      }
      calls.add(call.apply(i).thenApply(answer -> new Call(due, answer)));
    }
    return new OpenLoop(calls.stream().map(CompletableFuture::join).toList());
  }

  static Duration gapAt(double perSecond) {
    return Duration.ofNanos((long) (1e9 / perSecond));
  }

  private List<Call> those(Answer.Kind kind) {
    return calls.stream().filter(call -> call.answer().kind() == kind).toList();
  }

  Samples latencies(Answer.Kind kind) {
    var samples = new Samples();
    for (Call call : those(kind)) {
      samples.add(call.answer().millisecondsSince(call.due()), call.answer().phases());
    }
    return samples;
  }

  int count(Answer.Kind kind) {
    return those(kind).size();
  }

  /** Right answers, from the end of the ramp until the last call was due. */
  double perSecond() {
    long until = calls.getLast().due();
    long from = calls.getFirst().due() + (long) (RAMP * (until - calls.getFirst().due()));
    return those(Answer.Kind.RIGHT).stream()
            .filter(call -> call.answer().at() - from > 0 && call.answer().at() - until <= 0)
            .count()
        / ((until - from) / 1e9);
  }

  /** From the first call to the last answer. */
  double milliseconds() {
    return calls.stream()
        .mapToDouble(call -> call.answer().millisecondsSince(calls.getFirst().due()))
        .max()
        .orElseThrow();
  }
}
