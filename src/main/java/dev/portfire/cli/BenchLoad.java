package dev.portfire.cli;

import static dev.portfire.cli.BenchCommand.format;
import static dev.portfire.cli.BenchCommand.print;

import dev.portfire.daemon.Floor;
import dev.portfire.daemon.Setting;
import dev.portfire.model.Deadline;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** Many runs at once: a steady stream, a burst, and more than the host can do. */
final class BenchLoad {
  /** Of the floor's rate. At the first, the pool is meant to keep up. */
  private static final double CALM = 0.15;

  private static final List<Double> RATES = List.of(0.5, 0.8, 1.0, 1.5, 3.0);
  private static final int BURST_POOLS = 10;

  private final BenchHost host;
  private final BenchReport report;
  private final Duration each;
  private double floorRate;
  private int floorWorkers;

  BenchLoad(BenchHost host, BenchReport report, Duration each) {
    this.host = host;
    this.report = report;
    this.each = each;
  }

  /** The gap between arrivals at which a pool keeps up. */
  Duration calmGap() {
    return OpenLoop.gapAt(CALM * floorRate);
  }

  /** Returns the latencies of calm traffic. */
  Samples measure(int samples, int soak) throws IOException {
    Main.say("measuring under load ...");
    try (Floor floor = host.floor(0)) {
      findFloor(floor);
    }
    // A tenant may take half of the queue. It holds a burst, and overload soon fills it.
    int burst;
    try (var daemon = host.daemon(Map.of())) {
      burst = BURST_POOLS * Math.max(1, daemon.poolSize());
    }
    try (var daemon = host.daemon(Map.of(Setting.QUEUE_SIZE, Integer.toString(2 * burst)))) {
      print("%nthe floor: %.1f runs a second, %d at a time", floorRate, floorWorkers);
      OpenLoop.offer(soak / 4, OpenLoop.gapAt(floorRate / 2), _ -> daemon.ask());
      measureCurve(daemon);
      try (Floor pooled = host.floor(burst / BURST_POOLS)) {
        measureBurst(daemon, pooled, burst);
      }
      return measureCalm(daemon, samples);
    }
  }

  /** It gets whichever number at a time suits it best. */
  private void findFloor(Floor floor) throws IOException {
    for (int workers : List.of(BenchHost.CORES, 2 * BenchHost.CORES)) {
      var deadline = Deadline.in(each);
      var runs = new AtomicInteger();
      double milliseconds =
          drive(floor, workers, () -> !deadline.hasPassed() && runs.incrementAndGet() > 0);
      if (runs.get() * 1000 / milliseconds > floorRate) {
        floorRate = runs.get() * 1000 / milliseconds;
        floorWorkers = workers;
      }
    }
    report.fact("floor_per_second", floorRate);
  }

  /** Returns the milliseconds until the last result. */
  private static double drive(Floor floor, int workers, BooleanSupplier another)
      throws IOException {
    long began = System.nanoTime();
    var last = new AtomicLong();
    List<Future<?>> all = new ArrayList<>();
    for (int i = 0; i < workers; i++) {
      all.add(
          Waits.start(
              () -> {
                while (another.getAsBoolean()) {
                  floor.run(() -> last.accumulateAndGet(System.nanoTime() - began, Math::max));
                }
                return floor;
              }));
    }
    for (Future<?> worker : all) {
      Waits.get(worker, Duration.ofHours(2), "the floor");
    }
    return last.get() / 1e6;
  }

  private void measureCurve(BenchDaemon daemon) throws IOException {
    print(
        "%9s %10s %9s %9s %8s %7s",
        "offered/s", "answered/s", "p50 ms", "p99 ms", "refused", "failed");
    List<OpenLoop> loads = new ArrayList<>();
    for (double share : RATES) {
      daemon.settle();
      double rate = share * floorRate;
      loads.add(
          OpenLoop.offer(
              Math.max(2, (int) (rate * each.toSeconds())),
              OpenLoop.gapAt(rate),
              _ -> daemon.ask()));
      report.point(rate, loads.getLast());
    }
    double peak = loads.stream().mapToDouble(OpenLoop::perSecond).max().orElseThrow();
    OpenLoop overload = loads.getLast();
    report.atLeast(
        "sustained_percent",
        "runs a second, % of the floor's",
        100 * loads.get(RATES.indexOf(1.0)).perSecond() / floorRate,
        80);
    report.atLeast(
        "overload_percent",
        "at 3 x capacity, % of the peak",
        100 * overload.perSecond() / peak,
        90);
    Samples refusals = overload.latencies(Answer.Kind.REFUSED);
    if (refusals.count() == 0) {
      Main.say("the overload was too short to fill the queue, so no refusal was timed");
    } else {
      report.atMost("refusal_p50_ms", "its refusals, p50 ms", refusals.median(), 10);
      report.atMost("refusal_p99_ms", "its refusals, p99 ms", refusals.percentile(99), 10);
    }
    report.atMost(
        "failed",
        "runs that failed under load",
        loads.stream().mapToInt(load -> load.count(Answer.Kind.FAILED)).sum(),
        0);
  }

  private void measureBurst(BenchDaemon daemon, Floor floor, int size) throws IOException {
    daemon.settle();
    var left = new AtomicInteger(size);
    double direct = drive(floor, floorWorkers, () -> left.getAndDecrement() > 0);
    floor.awaitPool();
    OpenLoop burst = OpenLoop.offer(size, Duration.ZERO, _ -> daemon.ask());
    print(
        "a burst of %d: %d answered in %.0f ms, and the floor took %.0f",
        size, burst.count(Answer.Kind.RIGHT), burst.milliseconds(), direct);
    report.atMost(
        "burst_unanswered", "a burst: not answered", size - burst.count(Answer.Kind.RIGHT), 0);
    report.atMost("burst_to_floor", "its time, x the floor's", burst.milliseconds() / direct, 1.25);
  }

  private Samples measureCalm(BenchDaemon daemon, int samples) throws IOException {
    daemon.settle();
    OpenLoop calm = OpenLoop.offer(samples, calmGap(), _ -> daemon.ask());
    var own = new Samples();
    for (OpenLoop.Call call : calm.calls()) {
      Answer answer = BenchDaemon.require(call.answer());
      own.add(answer.millisecondsSince(call.due()) - answer.phases().getOrDefault("guest", 0.0));
    }
    Samples all = calm.latencies(Answer.Kind.RIGHT);
    print("%n%-34s %7s %9s %9s", "on a schedule", "samples", "p50 ms", "p99 ms");
    report.latency(
        "scheduled",
        format("warm pool, %.1f runs a second", CALM * floorRate),
        all,
        calm.calls().stream().filter(call -> call.answer().detail().equals("warm")).count()
            + " found a warm VM");
    report.latency("own", "of that, all but the guest's time", own, "");
    report.atMost("own_ms", "the daemon's share of a warm run, p50 ms", own.median(), 2);
    return all;
  }
}
