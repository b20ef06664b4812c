package dev.portfire.cli;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the default profile and a trace cost, beside a daemon whose guests have neither. They take
 * turns.
 */
record BenchWatch(BenchDaemon bare, BenchDaemon filtered, BenchDaemon guarded) {
  private static final int ROUNDS = 5;
  private static final int WARM_UP = 55;
  private static final Map<Setting, String> SETTINGS =
      Map.of(Setting.POOL_SIZE, "1", Setting.SANDBOXES_POOL_SIZE, "0");
  private static final Map<String, Object> LIMITS =
      Map.of("cpu_percent", 100, "timeout_ms", 600_000);
  private static final List<String> COPYING =
      List.of("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000");
  private static final List<String> OPENING =
      List.of(
          "python3",
          "-Sc",
          """
          import posix
          for _ in range(10000):
              posix.close(posix.open('/usr/lib/os-release', 0))
              posix.access('/none', 0)
          """);

  static void measure(Path directory, Path app, String launcher, int samples) throws IOException {
    try (var bare =
            new BenchDaemon(
                homeIn(directory, "bare"),
                launcher,
                SETTINGS,
                Unguarded.from(app, directory.resolve("app")));
        var filtered =
            new BenchDaemon(
                homeIn(directory, "filtered"),
                launcher,
                SETTINGS,
                Unguarded.withProfile(app, directory.resolve("filtering-app")));
        var guarded = new BenchDaemon(homeIn(directory, "guarded"), launcher, SETTINGS)) {
      var bench = new BenchWatch(bare, filtered, guarded);
      BenchCommand.print(
          "%nwith isolation %s%n%-34s %7s %9s %9s",
          guarded.isolation(), "a warm print(1)", "samples", "p50 ms", "p99 ms");
      bench.measureWarm(samples);
      bench.measureTracing("100,000 reads and writes of a byte", COPYING);
      bench.measureTracing("10,000 opens, and as many failures", OPENING);
    }
  }

  private static Home homeIn(Path directory, String name) throws IOException {
    Path home = Files.createDirectory(directory.resolve(name));
    return new Home(home, home.resolve("audit"));
  }

  private void settle() throws IOException {
    bare.settle();
    filtered.settle();
    guarded.settle();
  }

  /** The first ones warm the JVMs up, and give the guarded daemon a baseline to score against. */
  private void measureWarm(int samples) throws IOException {
    List<BenchDaemon> daemons = List.of(bare, filtered, guarded);
    List<Samples> times = List.of(new Samples(), new Samples(), new Samples());
    for (int round = -WARM_UP; round < samples; round++) {
      for (int turn = 0; turn < daemons.size(); turn++) {
        int next = Math.floorMod(round + turn, daemons.size());
        if (round < 0) {
          daemons.get(next).time(Set.of("warm", "restored"));
        } else {
          settle();
          daemons.get(next).time(Set.of("warm"), times.get(next));
        }
      }
    }
    List<String> titles =
        List.of(
            "no filter, probe or score",
            "the default profile alone",
            "with probes and a score, as usual");
    for (int i = 0; i < titles.size(); i++) {
      double share = times.get(i).median() / times.getFirst().median() - 1;
      BenchCommand.row(
          titles.get(i), times.get(i), i == 0 ? "" : BenchCommand.format("%+.1f%%", 100 * share));
    }
  }

  private void measureTracing(String title, List<String> command) throws IOException {
    Optional<Strace> strace = Strace.find();
    Map<String, Samples> ways = new LinkedHashMap<>();
    for (int round = 0; round < ROUNDS; round++) {
      time(ways, "no filter or probe", bare, Map.of("command", command));
      time(ways, "the default", guarded, Map.of("command", command));
      time(ways, "with a trace", guarded, Map.of("command", command, "trace", true));
      if (strace.isPresent() && round == 0) {
        List<String> arguments =
            Stream.concat(Stream.of("-f", "-o", "/dev/null"), command.stream()).toList();
        time(
            ways,
            "under strace -f",
            bare,
            Map.of("command", strace.get().command(arguments), "files", strace.get().files()));
      }
    }
    BenchCommand.print(
        "%n%s%s", title, strace.isPresent() ? "" : " (this host has no strace to compare with)");
    double base = ways.values().iterator().next().median();
    ways.forEach(
        (name, samples) ->
            BenchCommand.row(
                name, samples, BenchCommand.format("%.2f x", samples.median() / base)));
  }

  private void time(
      Map<String, Samples> ways, String name, BenchDaemon daemon, Map<String, Object> fields)
      throws IOException {
    settle();
    Map<String, Object> request = new HashMap<>(fields);
    request.put("limits", LIMITS);
    long began = System.nanoTime();
    Map<String, Object> result = daemon.run(request);
    ways.computeIfAbsent(name, _ -> new Samples()).add((System.nanoTime() - began) / 1e6);
    if (!Objects.equals(result.get("exit_code"), 0)
        || Trees.list(result, "trace.programs").isEmpty() == fields.containsKey("trace")) {
      throw new IOException("a run went wrong: " + result);
    }
  }
}
