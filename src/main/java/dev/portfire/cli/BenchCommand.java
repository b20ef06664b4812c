package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "bench",
    header = "Measures latency, memory, the gate, sandboxes and templates through the real API.",
    description =
        "Starts daemons of its own in a temporary home, and prints each figure beside a baseline"
            + " from the same run.")
final class BenchCommand implements Callable<Integer> {
  /** The shell does the timing, since starting a process from Java costs a millisecond or two. */
  private static final String STOPWATCH =
      "a=$EPOCHREALTIME; \"$@\" || exit; b=$EPOCHREALTIME; echo $((${b/[.,]} - ${a/[.,]}))";

  private static final List<String> BARE = List.of("/usr/bin/python3", "-c", "print(1)");
  private static final int CHECKPOINTS = 4;

  @Option(
      names = "--samples",
      paramLabel = "N",
      description =
          "Samples of each latency; a tenth as many cold boots. Default: ${DEFAULT-VALUE}.")
  int samples = 100;

  @Option(
      names = "--soak",
      paramLabel = "N",
      description = "Runs over which memory is watched; 0 for none. Default: ${DEFAULT-VALUE}.")
  int soak = 1000;

  @Option(
      names = "--download",
      paramLabel = "MIB",
      description =
          "A download through the gate, during which memory is watched; 0 leaves the gate out."
              + " Default: ${DEFAULT-VALUE}.")
  int download = 1024;

  @Option(
      names = "--sandboxes",
      paramLabel = "N",
      description =
          "Idle sandboxes whose memory is measured; 0 leaves sandboxes out. Default:"
              + " ${DEFAULT-VALUE}.")
  int sandboxes = 50;

  @Option(
      names = "--file",
      paramLabel = "MIB",
      description = "A file that goes into a sandbox and out again. Default: ${DEFAULT-VALUE}.")
  int file = 1024;

  @Option(
      names = "--image",
      paramLabel = "MIB",
      description =
          "Measures only templates, with an image of this size to import. It builds three shipped"
              + " ones.")
  int image;

  @Option(
      names = "--watch",
      description = "Measures only what the default profile and a trace cost.")
  boolean watch;

  private final Samples bare = new Samples();
  private final Samples warm = new Samples();
  private final Samples client = new Samples();
  private final Samples restored = new Samples();
  private final Samples booted = new Samples();
  private final Map<Integer, BenchDaemon.Footprint> footprints = new TreeMap<>();
  private String isolation = "";

  @Override
  public Integer call() throws IOException {
    if (samples < 1 || samples > 100_000 || soak < 0 || soak > 10_000_000) {
      throw new SetupException("--samples must be from 1 to 100000, and --soak from 0 to 10000000");
    }
    if (download < 0 || download > 16_000) {
      throw new SetupException("--download must be from 0 to 16000");
    }
    if (sandboxes < 0 || sandboxes > 10_000 || file < 1 || file > 3000) {
      throw new SetupException("--sandboxes must be from 0 to 10000, and --file from 1 to 3000");
    }
    if (image < 0 || image > 4096) {
      throw new SetupException("--image must be from 1 to 4096");
    }
    Settings settings = Settings.ofProcess();
    String launcher =
        settings
            .text(Setting.LAUNCHER)
            .orElseThrow(() -> new SetupException("start the benchmark with ./portfire"));
    Path directory = Files.createTempDirectory(Files.createDirectories(settings.cache()), "bench");
    var home = new Home(directory, directory.resolve("audit"));
    try {
      if (watch) {
        Main.say("measuring the watch ...");
        BenchWatch.measure(directory, settings.app(), launcher, samples);
        return 0;
      }
      if (image > 0) {
        Main.say("measuring templates ...");
        try (var daemon = new BenchDaemon(home, launcher, BenchTemplates.SETTINGS)) {
          new BenchTemplates(daemon).measure(image);
        }
        return 0;
      }
      measureWarm(home, launcher);
      measure(
          "an empty pool",
          home,
          launcher,
          Map.of(Setting.POOL_SIZE, "0"),
          "restored",
          samples,
          restored);
      measure(
          "cold boots",
          home,
          launcher,
          Map.of(Setting.POOL_SIZE, "0", Setting.SNAPSHOTS_ENABLED, "false"),
          "booted",
          Math.ceilDiv(samples, 10),
          booted);
      report();
      if (download > 0) {
        measureGate(home, launcher);
      }
      if (sandboxes > 0) {
        Main.say("measuring sandboxes ...");
        try (var daemon = new BenchDaemon(home, launcher, BenchSandboxes.SETTINGS)) {
          new BenchSandboxes(daemon).measure(Math.min(samples, 300), file, sandboxes);
        }
      }
    } finally {
      Disk.removeTree(home.path());
    }
    return 0;
  }

  private void measureWarm(Home home, String launcher) throws IOException {
    Main.say("measuring the warm pool ...");
    try (var daemon = new BenchDaemon(home, launcher, Map.of())) {
      isolation = daemon.isolation();
      if (soak > 0) {
        soak(daemon);
      }
      for (int i = 0; i < samples; i++) {
        daemon.settle();
        bare.add(timeProcess(daemon, BARE));
        warm.add(daemon.time(Set.of("warm")));
        daemon.settle();
        client.add(timeProcess(daemon, List.of(launcher, "run", "-c", "print(1)")));
      }
    }
  }

  private void measureGate(Home home, String launcher) throws IOException {
    Main.say("measuring the gate ...");
    try (var gate = new BenchGate();
        var daemon =
            new BenchDaemon(
                home,
                launcher,
                Map.of(Setting.POOL_SIZE, "0", Setting.EGRESS_ALLOW_PRIVATE, gate.address()))) {
      gate.measure(daemon, download);
      double channel = BenchGate.mibPerSecond(gate.bare);
      print("%n%-34s %7s %9s", "into a guest", "samples", "p50 MiB/s");
      print("%-34s %7d %9.1f", "over the bare channel", gate.bare.count(), channel);
      for (Map.Entry<String, Samples> way :
          List.of(Map.entry("HTTP", gate.http), Map.entry("raw TCP", gate.tcp))) {
        double speed = BenchGate.mibPerSecond(way.getValue());
        print(
            "%-34s %7d %9.1f  %.0f%% of the bare channel",
            way.getKey() + " through the gate",
            way.getValue().count(),
            speed,
            100 * speed / channel);
      }
      print(
          "the daemon's resident MiB around a download of %d MiB: %d before, %d at most, %d after",
          download, gate.residentMib.get(0), gate.residentMib.get(1), gate.residentMib.get(2));
    }
  }

  private void soak(BenchDaemon daemon) throws IOException {
    int done = 0;
    for (int checkpoint = 0; checkpoint <= CHECKPOINTS; checkpoint++) {
      for (; done < (long) soak * checkpoint / CHECKPOINTS; done++) {
        daemon.time(Set.of("warm", "restored"));
      }
      daemon.settle();
      footprints.put(done, daemon.footprint());
      Main.say("watching memory: " + done + " of " + soak + " runs");
    }
  }

  private void measure(
      String what,
      Home home,
      String launcher,
      Map<Setting, String> settings,
      String start,
      int count,
      Samples into)
      throws IOException {
    Main.say("measuring " + what + " ...");
    try (var daemon = new BenchDaemon(home, launcher, settings)) {
      for (int i = 0; i < count; i++) {
        daemon.settle();
        into.add(daemon.time(Set.of(start)));
      }
    }
  }

  private static double timeProcess(BenchDaemon daemon, List<String> command) throws IOException {
    Process process =
        daemon
            .inHome(
                new ProcessBuilder(
                    Stream.concat(Stream.of("bash", "-c", STOPWATCH, "-"), command.stream())
                        .toList()))
            .redirectErrorStream(true)
            .start();
    process.getOutputStream().close();
    try (InputStream in = process.getInputStream();
        var _ = new Watchdog(Duration.ofMinutes(2), process::destroyForcibly)) {
      String output = new String(in.readAllBytes(), UTF_8);
      if (!output.matches("1\n[0-9]+\n")) {
        throw new IOException(command.getFirst() + " printed " + Text.quote(output));
      }
      return Long.parseLong(output.substring(2).strip()) / 1e3;
    }
  }

  private void report() {
    print(
        "print(1), with isolation %s, on %d cores%n",
        isolation, Runtime.getRuntime().availableProcessors());
    print("%-34s %7s %9s %9s", "", "samples", "p50 ms", "p99 ms");
    row("the host's python3 -c", bare, "");
    row(
        "warm pool, request to reply",
        warm,
        format("%.2f x the host's python3", warm.median() / bare.median()));
    row(
        "empty pool, request to reply",
        restored,
        format("%.1f x faster than a cold boot", booted.median() / restored.median()));
    row("cold boot, request to reply", booted, "");
    row(
        "portfire run, whole process",
        client,
        format("%.0f ms over the API call", client.median() - warm.median()));
    if (!footprints.isEmpty()) {
      print("%n%-18s %13s %12s %8s", "the daemon, after", "resident MiB", "descriptors", "threads");
      footprints.forEach(
          (runs, held) ->
              print(
                  "%-18s %13d %12d %8d",
                  runs + " runs", held.residentMib(), held.descriptors(), held.threads()));
    }
  }

  static void row(String name, Samples samples, String comparison) {
    print(
        "%-34s %7d %9.1f %9.1f  %s",
        name, samples.count(), samples.median(), samples.percentile(99), comparison);
  }

  @com.google.errorprone.annotations.FormatMethod
  static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  @com.google.errorprone.annotations.FormatMethod
  static void print(String pattern, Object... values) {
    System.out.println(format(pattern, values).stripTrailing());
  }
}
