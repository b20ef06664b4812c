package dev.portfire.cli;

import static dev.portfire.cli.BenchCommand.format;
import static dev.portfire.cli.BenchCommand.print;

import dev.portfire.daemon.Floor;
import dev.portfire.daemon.Setting;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** One run at a time, beside the host's Python, other sandboxes and the floor. They take turns. */
final class BenchLatency {
  private static final int CHECKPOINTS = 4;
  private static final Duration IDLE_EACH_SAMPLE = Duration.ofMillis(300);

  private final BenchHost host;
  private final BenchReport report;
  private final int samples;
  private final Samples bare = new Samples();
  private final Map<String, Samples> peers = new LinkedHashMap<>();
  private final Samples warm = new Samples();
  private final Samples warmFloor = new Samples();
  private final Samples client = new Samples();
  private final Samples restored = new Samples();
  private final Samples floor = new Samples();
  private final Samples booted = new Samples();
  private final Samples restarts = new Samples();
  private final Map<Integer, BenchDaemon.Footprint> footprints = new TreeMap<>();
  private String isolation = "";
  private double pooledMib;
  private double idlePercent;

  BenchLatency(BenchHost host, BenchReport report, int samples) {
    this.host = host;
    this.report = report;
    this.samples = samples;
  }

  void measure(int soak) throws IOException {
    Main.say("measuring the warm pool ...");
    try (var daemon = host.daemon(Map.of())) {
      isolation = daemon.isolation();
      report.fact("isolation", isolation);
      if (soak > 0) {
        soak(daemon, soak);
      }
      measureWarm(daemon);
      measureIdle(daemon);
    }
    Main.say("measuring an empty pool ...");
    try (var daemon = host.daemon(Map.of(Setting.POOL_SIZE, "0"));
        Floor direct = host.floor(0)) {
      for (int i = 0; i < samples; i++) {
        daemon.settle();
        time(direct, floor);
        daemon.time(Set.of("restored"), restored);
      }
    }
    Main.say("measuring restarts and cold boots ...");
    for (int i = 0; i < (Math.ceilDiv(samples, 20) | 1); i++) {
      try (var daemon = host.daemon(Map.of())) {
        restarts.add(daemon.startMs());
      }
    }
    try (var daemon =
        host.daemon(Map.of(Setting.POOL_SIZE, "0", Setting.SNAPSHOTS_ENABLED, "false"))) {
      for (int i = 0; i < Math.ceilDiv(samples, 10); i++) {
        daemon.settle();
        daemon.time(Set.of("booted"), booted);
      }
    }
    printLatencies();
    judge();
  }

  private void soak(BenchDaemon daemon, int runs) throws IOException {
    int done = 0;
    for (int checkpoint = 0; checkpoint <= CHECKPOINTS; checkpoint++) {
      for (; done < (long) runs * checkpoint / CHECKPOINTS; done++) {
        daemon.time(Set.of("warm", "restored"));
      }
      daemon.settle();
      footprints.put(done, daemon.footprint());
      Main.say("watching memory: " + done + " of " + runs + " runs");
    }
  }

  private void measureWarm(BenchDaemon daemon) throws IOException {
    Map<String, List<String>> commands = workingPeers();
    try (Floor direct = host.floor(1)) {
      for (int i = 0; i < samples; i++) {
        daemon.settle();
        bare.add(Stopwatch.milliseconds(Peers.BARE, daemon::inHome));
        for (Map.Entry<String, List<String>> peer : commands.entrySet()) {
          peers
              .computeIfAbsent(peer.getKey(), _ -> new Samples())
              .add(Stopwatch.milliseconds(peer.getValue(), daemon::inHome));
        }
        time(direct, warmFloor);
        direct.awaitPool();
        daemon.time(Set.of("warm"), warm);
        daemon.settle();
        client.add(
            Stopwatch.milliseconds(
                List.of(host.launcher(), "run", "-c", "print(1)"), daemon::inHome));
      }
    }
  }

  private Map<String, List<String>> workingPeers() throws IOException {
    Map<String, List<String>> commands = Peers.installed(host.home().path());
    Map<String, String> absent = new LinkedHashMap<>();
    for (String name : Peers.NAMES) {
      try {
        List<String> command = commands.get(name);
        if (command == null) {
          throw new IOException("it is not installed");
        }
        Stopwatch.milliseconds(command, builder -> builder);
      } catch (IOException e) {
        commands.remove(name);
        absent.put(name, Text.cause(e));
        Main.say("leaving out " + name + ": " + Text.cause(e));
      }
    }
    report.fact("peers_left_out", absent);
    return commands;
  }

  private static void time(Floor direct, Samples into) throws IOException {
    Floor.Times times = direct.run(() -> {});
    Map<String, Double> phases = new LinkedHashMap<>();
    phases.put("lease", times.lease().toNanos() / 1e6);
    phases.put("execute", times.execute().toNanos() / 1e6);
    phases.put("afterwards", times.destroy().toNanos() / 1e6);
    into.add(times.lease().plus(times.execute()).toNanos() / 1e6, phases);
  }

  private void measureIdle(BenchDaemon daemon) throws IOException {
    daemon.settle();
    Waits.sleep(Duration.ofSeconds(2));
    Duration before = daemon.cpu();
    long began = System.nanoTime();
    Waits.sleep(IDLE_EACH_SAMPLE.multipliedBy(Math.clamp(samples, 10, 100)));
    idlePercent = 100.0 * daemon.cpu().minus(before).toNanos() / (System.nanoTime() - began);
    pooledMib = daemon.pooledMib();
  }

  private String againstBare(Samples other) {
    return format("%.2f x the host's python3", other.median() / bare.median());
  }

  private void printLatencies() {
    print("print(1), with isolation %s, on %d cores%n", isolation, BenchHost.CORES);
    print("%-34s %7s %9s %9s", "one at a time", "samples", "p50 ms", "p99 ms");
    report.latency("bare", "the host's python3 -c", bare, "");
    peers.forEach((name, each) -> report.latency(name, "in " + name, each, againstBare(each)));
    report.latency("warm_floor", "warm VM, with no daemon", warmFloor, againstBare(warmFloor));
    report.latency("warm", "warm pool, request to reply", warm, againstBare(warm));
    report.latency("floor", "restored VM, with no daemon", floor, "the floor");
    report.latency(
        "empty",
        "empty pool, request to reply",
        restored,
        format("%.1f x faster than a cold boot", booted.median() / restored.median()));
    report.latency("booted", "cold boot, request to reply", booted, "");
    report.latency(
        "client",
        "portfire run, whole process",
        client,
        format("%.0f ms over the API call", client.median() - warm.median()));
    report.latency("restart", "the daemon's restart, to ready", restarts, "");
    if (!footprints.isEmpty()) {
      print("%n%-18s %13s %12s %8s", "the daemon, after", "resident MiB", "descriptors", "threads");
      footprints.forEach(
          (runs, held) ->
              print(
                  "%-18s %13d %12d %8d",
                  runs + " runs", held.residentMib(), held.descriptors(), held.threads()));
    }
  }

  private void judge() {
    report.atMost(
        "empty_to_floor", "empty pool, x the floor", restored.median() / floor.median(), 1.25);
    report.atLeast(
        "boot_to_empty", "cold boot, x the empty pool", booted.median() / restored.median(), 15);
    report.atMost(
        "pooled_mib",
        "private MiB of a pooled VM",
        pooledMib,
        isolation.equals("emulated") ? 50 : 10);
    report.atMost("idle_percent", "idle, with its VMs: % of a core", idlePercent, 2);
    report.atMost(
        "client_ms", "portfire run, ms over the API call", client.median() - warm.median(), 150);
    report.atMost("restart_s", "restart to ready, s", restarts.median() / 1000, 3);
  }

  /** The warm pool's targets hold for calls that come on a schedule. */
  void judge(Samples scheduled) {
    report.atMost(
        "warm_to_bare", "warm p50, x the host's python3", scheduled.median() / bare.median(), 1);
    report.atMost(
        "warm_tail", "warm p99, x its p50", scheduled.percentile(99) / scheduled.median(), 3);
    peers.forEach(
        (name, each) ->
            report.atMost(
                "warm_to_" + name, "warm p50, x " + name, scheduled.median() / each.median(), 1));
  }
}
