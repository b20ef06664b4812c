package dev.portfire.cli;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Isolations;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Isolation;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** Every level of isolation that this host can offer, side by side. Their daemons take turns. */
final class BenchIsolation {
  private static final int ROUNDS = 5;
  private static final int WARM_UP = 40;
  private static final double LEAST_GAIN = 3;
  private static final Map<String, String> ONE_SHOT =
      Map.of("gvisor", "runsc", "container", "runc");

  private static final Map<String, Object> LIMITS =
      Map.of("cpu_percent", 100, "timeout_ms", 600_000);
  private static final String COMPUTING = "print(sum(n * n % 7 for n in range(3_000_000)))";
  private static final String CALLING =
      """
      import os
      for _ in range(5000):
          fd = os.open('/tmp/file', os.O_CREAT | os.O_RDWR)
          os.write(fd, b'x')
          os.fstat(fd)
          os.close(fd)
      """;

  private final Map<String, BenchDaemon> daemons = new LinkedHashMap<>();

  static void measure(Settings settings, Path directory, String launcher, int samples)
      throws IOException {
    var bench = new BenchIsolation();
    try (var undo = new Undo()) {
      for (Isolation level : Isolation.values()) {
        Optional<String> obstacle = Isolations.hostObstacle(level, settings);
        if (obstacle.isPresent()) {
          Main.say("leaving out " + level.word() + ": " + obstacle.get());
          continue;
        }
        Path home = Files.createDirectory(directory.resolve(level.word()));
        Map<Setting, String> own =
            Map.of(
                Setting.ISOLATION_ENABLED,
                level.word(),
                Setting.ISOLATION_DEFAULT,
                level.word(),
                Setting.POOL_SIZE,
                "4",
                Setting.SANDBOXES_POOL_SIZE,
                "0");
        bench.daemons.put(
            level.word(),
            undo.own(new BenchDaemon(new Home(home, home.resolve("audit")), launcher, own)));
      }
      bench.measureWarm(samples, Peers.installed(directory));
      bench.measureProgram("3 million sums, by usage.wall_ms", COMPUTING);
      bench.measureProgram("20,000 system calls, the same", CALLING);
      bench.measureMemory();
    }
  }

  private void settle() throws IOException {
    for (BenchDaemon daemon : daemons.values()) {
      daemon.settle();
    }
  }

  private static void heading(String title) {
    BenchCommand.print("%n%-34s %7s %9s %9s", title, "samples", "p50 ms", "p99 ms");
  }

  private void measureWarm(int samples, Map<String, List<String>> peers) throws IOException {
    Map<String, Samples> times = new LinkedHashMap<>();
    for (int round = -WARM_UP; round < samples; round++) {
      for (Map.Entry<String, BenchDaemon> level : daemons.entrySet()) {
        if (round < 0) {
          level.getValue().time(Set.of("warm", "restored", "booted"));
          continue;
        }
        settle();
        level.getValue().time(Set.of("warm"), of(times, level.getKey()));
        String runtime = ONE_SHOT.getOrDefault(level.getKey(), "");
        List<String> command = peers.get(runtime);
        if (command != null) {
          settle();
          of(times, runtime + " run").add(Stopwatch.milliseconds(command, builder -> builder));
        }
      }
    }
    heading("print(1), to its result");
    times.forEach(
        (name, own) -> {
          Samples oneShot = times.get(ONE_SHOT.get(name) + " run");
          double gain = oneShot == null ? 0 : oneShot.median() / own.median();
          BenchCommand.row(
              name,
              own,
              oneShot == null
                  ? ""
                  : BenchCommand.format(
                      "%.1f x as fast as its one-shot command: %s",
                      gain, gain >= LEAST_GAIN ? "met" : "MISSED"));
        });
  }

  private static Samples of(Map<String, Samples> times, String name) {
    return times.computeIfAbsent(name, _ -> new Samples());
  }

  private void measureProgram(String title, String code) throws IOException {
    Map<String, Samples> times = new LinkedHashMap<>();
    for (int round = 0; round < ROUNDS; round++) {
      for (Map.Entry<String, BenchDaemon> level : daemons.entrySet()) {
        settle();
        Map<String, Object> result = level.getValue().run(Map.of("code", code, "limits", LIMITS));
        if (!Objects.equals(result.get("exit_code"), 0)) {
          throw new IOException("a run went wrong: " + result);
        }
        of(times, level.getKey()).add((double) Trees.number(result, "usage.wall_ms"));
      }
    }
    heading(title);
    double best = times.values().stream().mapToDouble(Samples::median).min().orElse(1);
    times.forEach(
        (name, own) ->
            BenchCommand.row(
                name, own, BenchCommand.format("%.1f x the best", own.median() / best)));
  }

  private void measureMemory() throws IOException {
    settle();
    BenchCommand.print("%n%-34s %9s", "each of four that wait in a pool", "MiB");
    for (Map.Entry<String, BenchDaemon> level : daemons.entrySet()) {
      BenchCommand.print("%-34s %9.1f", level.getKey(), level.getValue().pooledShareMib());
    }
  }
}
