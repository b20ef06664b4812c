package dev.portfire.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "bench",
    header =
        "Measures latency, load, memory, the gate, sandboxes and templates through the real API.",
    description =
        "Starts daemons of its own in a temporary home, and prints each figure beside a baseline"
            + " from the same run.")
final class BenchCommand implements Callable<Integer> {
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

  @Option(
      names = "--isolation",
      description = "Measures only the levels of isolation that this host can offer, side by side.")
  boolean isolation;

  @Option(
      names = "--load",
      paramLabel = "SECONDS",
      description =
          "How long each rate of arrivals is held; 0 leaves load out. Default: ${DEFAULT-VALUE}.")
  int load = 20;

  @Option(
      names = "--scale",
      paramLabel = "N",
      description =
          "A pool of this size is compared with one of ten times as many; 0, or no load, leaves"
              + " that out. Default: ${DEFAULT-VALUE}.")
  int scale = 4;

  @Option(
      names = "--report",
      paramLabel = "PATH",
      description =
          "The figures on runs go to PATH.json, and a plot to PATH.svg. Default: portfire-bench.")
  @Nullable String reportPath;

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
    if (load < 0 || load > 3600 || scale < 0 || scale > 1000) {
      throw new SetupException("--load must be from 0 to 3600, and --scale from 0 to 1000");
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
      if (isolation) {
        Main.logToStderr();
        Main.say("measuring the levels of isolation ...");
        BenchIsolation.measure(settings, directory, launcher, samples);
        return 0;
      }
      if (image > 0) {
        Main.say("measuring templates ...");
        try (var daemon = new BenchDaemon(home, launcher, BenchTemplates.SETTINGS)) {
          new BenchTemplates(daemon).measure(image);
        }
        return 0;
      }
      measureRuns(new BenchHost(home, launcher));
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

  private void measureRuns(BenchHost host) throws IOException {
    String stem = requireNonNullElse(reportPath, "portfire-bench");
    Path json = Path.of(stem + ".json").toAbsolutePath();
    Path svg = Path.of(stem + ".svg").toAbsolutePath();
    Path directory = requireNonNull(json.getParent());
    boolean canSave = Files.isDirectory(directory) && Files.isWritable(directory);
    if (!canSave && reportPath != null) {
      throw new SetupException("cannot write to " + directory + ". Choose another --report");
    }
    Main.logToStderr();
    var report = new BenchReport();
    report.fact("cores", BenchHost.CORES);
    report.fact("processor", processor());
    report.fact("kernel", System.getProperty("os.version"));
    var latency = new BenchLatency(host, report, samples);
    latency.measure(soak);
    if (load > 0) {
      var underLoad = new BenchLoad(host, report, Duration.ofSeconds(load));
      latency.judge(underLoad.measure(samples, soak));
      if (scale > 0) {
        BenchScale.measure(host, report, scale, samples, underLoad.calmGap());
      }
    } else {
      Main.say("with --load 0, a warm run is held against no target: that needs a schedule");
    }
    report.printTargets();
    if (canSave) {
      report.save(json, svg);
    }
    Main.say(
        canSave
            ? "wrote " + json + " and " + svg
            : "saved no report, since " + directory + " cannot be written to");
  }

  private static String processor() throws IOException {
    return Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
        .filter(line -> line.startsWith("model name"))
        .map(line -> line.replaceFirst(".*?: *", ""))
        .findFirst()
        .orElse("an unknown processor");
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

  static void row(String name, Samples samples, String comparison) {
    print(
        "%-34s %7d %9.1f %9.1f  %s",
        name, samples.count(), samples.median(), samples.percentile(99), comparison);
    if (!samples.phases().isEmpty()) {
      print(
          "    %s",
          samples.phases().entrySet().stream()
              .map(phase -> format("%s %.2f", phase.getKey(), phase.getValue()))
              .collect(joining(", ")));
    }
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
