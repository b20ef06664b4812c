package dev.portfire.cli;

import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.model.Deadline;
import dev.portfire.model.Disk;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.tenant.KeyText;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** A daemon of the benchmark's own. */
final class BenchDaemon implements Closeable {
  private static final Duration START_WAIT = Duration.ofMinutes(10);

  /** What the process holds, VMs aside. */
  record Footprint(long residentMib, long descriptors, long threads) {}

  private final Home home;
  private final Process process;
  private final RemoteService api;
  private final BenchClient client;
  private final String adminKey;
  private final double startMs;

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
    builder.environment().remove(Setting.POOL_MAX_SIZE.variable());
    settings.forEach((setting, value) -> builder.environment().put(setting.variable(), value));
    builder.environment().put(Setting.PORTS_LISTEN.variable(), "off");
    builder.environment().putAll(variables);
    long began = System.nanoTime();
    process = inHome(builder).start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    for (var deadline = Deadline.in(START_WAIT);
        !Files.readString(log).contains("INFO  ready");
        Waits.sleep(Duration.ofMillis(20))) {
      if (!process.isAlive()
          || deadline.hasPassed()
          || Files.readString(log).contains("cannot start a VM")) {
        throw new IOException("the daemon did not get ready:\n" + Files.readString(log));
      }
    }
    startMs = (System.nanoTime() - began) / 1e6;
    adminKey = KeyText.read(home.adminKey());
    client = new BenchClient(home.daemon().orElseThrow());
    api = RemoteService.of(home, Optional.empty()).orElseThrow();
  }

  /** From its launch until it was ready. */
  double startMs() {
    return startMs;
  }

  int poolSize() throws IOException {
    return (int) Trees.number(api.call("GET", "/v1/pool", Map.of()), "size");
  }

  ProcessBuilder inHome(ProcessBuilder builder) {
    builder.environment().put(Setting.HOME.variable(), home.path().toString());
    Stream.of(
            Setting.URL,
            Setting.KEY,
            Setting.AUDIT_DIRECTORY,
            Setting.LOG_FORMAT,
            Setting.TLS_CERTIFICATE,
            Setting.TLS_KEY)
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
    var one = new Samples();
    time(starts, one);
    return one.median();
  }

  void time(Set<String> starts, Samples into) throws IOException {
    long began = System.nanoTime();
    Answer answer = require(ask().join());
    if (!starts.contains(answer.detail())) {
      throw new IOException("a run's start was " + answer.detail() + ", and not one of " + starts);
    }
    into.add(answer.millisecondsSince(began), answer.phases());
  }

  CompletableFuture<Answer> ask() {
    return ask(adminKey);
  }

  CompletableFuture<Answer> ask(String key) {
    return client.run(key);
  }

  static Answer require(Answer answer) throws IOException {
    if (answer.kind() != Answer.Kind.RIGHT) {
      throw new IOException("a run went wrong: " + answer.detail());
    }
    return answer;
  }

  Map<String, Object> run(Map<String, Object> request) throws IOException {
    return api.call("POST", "/v1/runs", request);
  }

  RemoteService api() {
    return api;
  }

  RemoteService api(String key) throws IOException {
    return RemoteService.of(home, Optional.of(key)).orElseThrow();
  }

  private List<Long> vmms(Predicate<Path> manifests) throws IOException {
    List<Long> pids = new ArrayList<>();
    for (Path manifest : Disk.list(home.path().resolve("vms"))) {
      if (manifests.test(manifest)) {
        pids.add(Long.parseLong(Files.readString(manifest.resolve("pid")).strip()));
      }
    }
    return pids;
  }

  /** A field of smaps_rollup, summed. */
  private static double mib(List<Long> pids, String field) throws IOException {
    double kib = 0;
    for (long pid : pids) {
      kib +=
          Long.parseLong(
              Files.readString(Path.of("/proc/" + pid + "/smaps_rollup"))
                  .replaceFirst("(?s).*\n" + field + ": *(\\d+).*", "$1"));
    }
    return kib / 1024;
  }

  double sandboxMib(String field) throws IOException {
    return mib(vmms(manifest -> Files.exists(manifest.resolve("kept"))), field);
  }

  /** What each VM that waits for a run has to itself, on average. */
  double pooledMib() throws IOException {
    List<Long> pooled = vmms(manifest -> !Files.exists(manifest.resolve("disk")));
    return mib(pooled, "Private_Dirty") / pooled.size();
  }

  /** The same for all of a guest's processes, with their part of the memory that is shared. */
  double pooledShareMib() throws IOException {
    List<Long> pooled = vmms(_ -> true);
    List<Long> all =
        pooled.stream()
            .flatMap(pid -> ProcessHandle.of(pid).stream())
            .flatMap(top -> Stream.concat(Stream.of(top), top.descendants()))
            .map(ProcessHandle::pid)
            .toList();
    return (mib(all, "Pss_Anon") + mib(all, "Pss_Shmem")) / pooled.size();
  }

  /** So far, with that of its present VMs. */
  Duration cpu() throws IOException {
    return Stream.concat(Stream.of(process.pid()), vmms(_ -> true).stream())
        .map(pid -> ProcessHandle.of(pid).flatMap(each -> each.info().totalCpuDuration()))
        .map(Optional::orElseThrow)
        .reduce(Duration.ZERO, Duration::plus);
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
      client.close();
    }
    process.destroy();
    process.onExit().completeOnTimeout(process, 1, TimeUnit.MINUTES).join().destroyForcibly();
  }
}
