package dev.portfire.cli;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.model.Deadline;
import dev.portfire.model.Disk;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A daemon of the benchmark's own. */
final class BenchDaemon implements Closeable {
  private static final Duration START_WAIT = Duration.ofMinutes(10);
  private static final Map<String, Object> PROGRAM = Map.of("code", "print(1)");

  /** What the process holds, VMs aside. */
  record Footprint(long residentMib, long descriptors, long threads) {}

  private final Home home;
  private final Process process;
  private final RemoteService api;

  BenchDaemon(Home home, String launcher, Map<Setting, String> settings) throws IOException {
    this(home, launcher, settings, Map.of());
  }

  BenchDaemon(
      Home home, String launcher, Map<Setting, String> settings, Map<String, String> variables)
      throws IOException {
    this.home = home;
    Path log = home.path().resolve("daemon.log");
    var builder =
        new ProcessBuilder(launcher, "serve", "--listen", "127.0.0.1:0")
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    settings.forEach((setting, value) -> builder.environment().put(setting.variable(), value));
    builder.environment().put(Setting.PORTS_LISTEN.variable(), "off");
    builder.environment().putAll(variables);
    process = inHome(builder).start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    for (var deadline = Deadline.in(START_WAIT);
        !Files.readString(log).contains("INFO  ready");
        Waits.sleep(Duration.ofMillis(200))) {
      if (!process.isAlive()
          || deadline.hasPassed()
          || Files.readString(log).contains("cannot start a VM")) {
        throw new IOException("the daemon did not get ready:\n" + Files.readString(log));
      }
    }
    api = RemoteService.of(home, Optional.empty()).orElseThrow();
  }

  ProcessBuilder inHome(ProcessBuilder builder) {
    builder.environment().put(Setting.HOME.variable(), home.path().toString());
    Stream.of(Setting.URL, Setting.KEY, Setting.AUDIT_DIRECTORY, Setting.LOG_FORMAT)
        .forEach(setting -> builder.environment().remove(setting.variable()));
    builder.environment().put(Setting.CONFIG.variable(), "/dev/null");
    return builder;
  }

  String isolation() throws IOException {
    return String.valueOf(api.call("GET", "/v1/pool", Map.of()).get("isolation"));
  }

  /**
   * Waits until the pool is full and the last VM is gone, so that a sample has the host to itself.
   */
  void settle() throws IOException {
    for (var deadline = Deadline.in(START_WAIT);
        !deadline.hasPassed();
        Waits.sleep(Duration.ofMillis(50))) {
      Map<String, Object> pool = api.call("GET", "/v1/pool", Map.of());
      if (Objects.equals(pool.get("warm"), pool.get("size"))
          && Objects.equals(pool.get("running"), 0)) {
        return;
      }
    }
    throw new IOException("the pool did not fill");
  }

  /** From request to reply, in milliseconds. The reply must be right, and from such a start. */
  double time(Set<String> starts) throws IOException {
    long began = System.nanoTime();
    Map<String, Object> result = run(PROGRAM);
    double milliseconds = (System.nanoTime() - began) / 1e6;
    if (!Objects.equals(result.get("stdout"), "1\n")
        || !starts.contains(String.valueOf(result.get("start")))) {
      throw new IOException("a run went wrong: " + result);
    }
    return milliseconds;
  }

  Map<String, Object> run(Map<String, Object> request) throws IOException {
    return api.call("POST", "/v1/runs", request);
  }

  RemoteService api() {
    return api;
  }

  /** A field of smaps_rollup, summed over the VMMs of its sandboxes. */
  double sandboxMib(String field) throws IOException {
    double kib = 0;
    for (Path manifest : Disk.list(home.path().resolve("vms"))) {
      if (Files.exists(manifest.resolve("kept"))) {
        Path memory =
            Path.of("/proc", Files.readString(manifest.resolve("pid")).strip(), "smaps_rollup");
        kib +=
            Long.parseLong(
                Files.readString(memory).replaceFirst("(?s).*\n" + field + ": *(\\d+).*", "$1"));
      }
    }
    return kib / 1024;
  }

  Footprint footprint() throws IOException {
    Path proc = Path.of("/proc/" + process.pid());
    long residentPages = Long.parseLong(Files.readString(proc.resolve("statm")).split(" ", -1)[1]);
    return new Footprint(
        residentPages / 256,
        Disk.list(proc.resolve("fd")).size(),
        Disk.list(proc.resolve("task")).size());
  }

  @Override
  public void close() {
    if (api != null && process.isAlive()) { // sandboxes would outlive it
      Undo.quietly(() -> api.call("POST", "/v1/tenants/default/halt", Map.of()));
    }
    process.destroy();
    process.onExit().completeOnTimeout(process, 1, TimeUnit.MINUTES).join().destroyForcibly();
  }
}
