package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.daemon.Setting;
import dev.portfire.model.Chore;
import dev.portfire.model.Deadline;
import dev.portfire.model.Ids;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Sandboxes, each figure beside its baseline. The VMM's own share of a change comes from that
 * change's entry in the audit log.
 */
final class BenchSandboxes {
  private static final int CHANGES = 7;
  private static final int FEW = 5;

  /** It is not zeros, which a disk or an image could skip. */
  private static final byte[] PIECE = Ids.randomBytes(1 << 20);

  private static final String WRITER =
"""
import fcntl, os, sys, time
fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)
piece = b'x' * (1 << 20)
os.write(1, piece)
began = time.monotonic()
for _ in range(31):
    os.write(1, piece)
print(31 / (time.monotonic() - began), file=sys.stderr)
""";

  /** The daemon's settings. Its capacity is not what is measured. */
  static final Map<Setting, String> SETTINGS =
      Map.of(
          Setting.POOL_SIZE,
          "1",
          Setting.SANDBOXES_POOL_SIZE,
          "1",
          Setting.CAPACITY_MEMORY_MIB,
          "100000000",
          Setting.SANDBOXES_DISK_MIB_PER_SECOND,
          "100000",
          Setting.SANDBOXES_DISK_OPS_PER_SECOND,
          "10000000");

  private final BenchDaemon daemon;
  private final RemoteService api;

  BenchSandboxes(BenchDaemon daemon) {
    this.daemon = daemon;
    api = daemon.api();
  }

  private interface Call {
    Map<String, Object> make() throws IOException;
  }

  private Map<String, Object> timed(Samples into, Call call) throws IOException {
    settle();
    long began = System.nanoTime();
    Map<String, Object> reply = call.make();
    into.add((System.nanoTime() - began) / 1e6);
    return reply;
  }

  private void settle() throws IOException {
    daemon.settle();
    for (var deadline = Deadline.in(Duration.ofMinutes(10));
        !deadline.hasPassed();
        Waits.sleep(Duration.ofMillis(50))) {
      try (InputStream metrics = api.open("GET", "/q/metrics", Map.of())) {
        if (new String(metrics.readAllBytes(), UTF_8).contains("portfire_sandboxes_warm 1")) {
          return;
        }
      }
    }
    throw new IOException("the pool for sandboxes did not fill");
  }

  private Map<String, Object> create() throws IOException {
    return api.call("POST", "/v1/sandboxes", Map.of("ttl_ms", 86_400_000));
  }

  private static String pathOf(Object sandbox) {
    return SandboxesCommand.path(Trees.at(sandbox, "id").orElseThrow().toString());
  }

  private void kill(Object sandbox) throws IOException {
    api.call("DELETE", pathOf(sandbox), Map.of());
  }

  void measure(int samples, int fileMib, int many) throws IOException {
    Map<String, Object> sandbox = create();
    measureCreation(samples);
    measureChanges(sandbox);
    measureFile(pathOf(sandbox), fileMib);
    kill(sandbox);
    measureMemory(many);
  }

  private void measureCreation(int samples) throws IOException {
    var runs = new Samples();
    var creations = new Samples();
    for (int i = -samples / 2; i < samples; i++) { // the first only warm the JVM
      timed(i < 0 ? new Samples() : runs, () -> daemon.run(Map.of("code", "print(1)")));
      Map<String, Object> made = timed(i < 0 ? new Samples() : creations, this::create);
      if (!Objects.equals(made.get("start"), "warm")) {
        throw new IOException("a sandbox did not come from the pool");
      }
      kill(made);
    }
    BenchCommand.print("%n%-34s %7s %9s %9s", "sandboxes", "samples", "p50 ms", "p99 ms");
    BenchCommand.row("a warm run", runs, "");
    BenchCommand.row(
        "create",
        creations,
        BenchCommand.format("%.2f x a warm run", creations.median() / runs.median()));
  }

  private void measureChanges(Map<String, Object> sandbox) throws IOException {
    String path = pathOf(sandbox);
    api.call(
        "POST",
        path + "/processes",
        Map.of(
            "background",
            true,
            "command",
            List.of(
                "python3", "-c", "import os, time; held = os.urandom(32 << 20); time.sleep(1e6)")));
    api.call(
        "POST",
        path + "/processes",
        Map.of(
            "shell",
            "until grep -qs 'RssAnon:.*[3-9][0-9]\\{4\\} kB' /proc/[0-9]*/status; do sleep 1; done",
            "timeout_ms",
            600_000));
    Map<String, Samples> took = new LinkedHashMap<>();
    for (int i = 0; i < CHANGES; i++) {
      for (String verb : List.of("pause", "resume", "fork")) {
        for (Object copy :
            Trees.list(
                timed(
                    took.computeIfAbsent(verb, _ -> new Samples()),
                    () -> api.call("POST", path + "/" + verb, Map.of())),
                "sandboxes")) {
          kill(copy);
        }
      }
    }
    for (Map.Entry<String, Samples> change : took.entrySet()) {
      String action =
          change.getKey().equals("fork") ? "sandbox.created" : "sandbox." + change.getKey() + "d";
      List<?> entries =
          Trees.list(
              api.call("GET", "/v1/audit", Map.of("action", action, "limit", 1000)), "entries");
      double vmm = share(entries, "vmm_ms");
      BenchCommand.row(
          change.getKey(),
          change.getValue(),
          BenchCommand.format(
              "%.2f x the VMM's own %.0f ms; storage %.0f ms, of which the cipher %.0f",
              change.getValue().median() / vmm,
              vmm,
              share(entries, "storage_ms"),
              share(entries, "cipher_ms")));
    }
  }

  /** The median over the entries in which the VMM saved or loaded anything. */
  private static double share(List<?> entries, String name) {
    var samples = new Samples();
    entries.stream()
        .filter(entry -> !Trees.at(entry, "detail.vmm_ms").orElse("0").equals("0"))
        .forEach(
            entry ->
                samples.add(
                    Double.parseDouble(
                        Trees.at(entry, "detail." + name).orElseThrow().toString())));
    return samples.median();
  }

  private void measureFile(String path, int mib) throws IOException {
    Map<String, Object> file = Map.of("path", "large");
    List<Long> resident = new CopyOnWriteArrayList<>(List.of(daemon.footprint().residentMib()));
    var in = new Samples();
    var out = new Samples();
    try (var _ =
        Chore.every(
            Duration.ofMillis(200),
            "watching memory",
            () -> resident.add(daemon.footprint().residentMib()))) {
      timed(
          in,
          () ->
              api.upload(
                  path + "/files",
                  file,
                  body -> {
                    for (int i = 0; i < mib; i++) {
                      body.write(PIECE);
                    }
                  }));
      timed(
          out,
          () -> {
            try (InputStream body = api.open("GET", path + "/files", file)) {
              if (body.transferTo(OutputStream.nullOutputStream()) != (long) mib << 20) {
                throw new IOException("the file came back with another size");
              }
              return file;
            }
          });
    }
    var bareIn = new Samples();
    var bareOut = new Samples();
    for (int i = 0; i < CHANGES; i++) {
      bareIn.add(BenchGate.overBareChannel(daemon));
      settle();
      bareOut.add(
          Double.parseDouble(
              String.valueOf(
                  daemon
                      .run(
                          Map.of(
                              "code",
                              WRITER,
                              "limits",
                              Map.of(
                                  "cpu_percent",
                                  100,
                                  "timeout_ms",
                                  600_000,
                                  "output_bytes",
                                  32 << 20)))
                      .get("stderr"))));
    }
    BenchCommand.print("%n%-34s %9s %9s", "a file of " + mib + " MiB", "MiB/s", "bare");
    speed("in", mib * 1000 / in.median(), BenchGate.mibPerSecond(bareIn));
    speed("out", mib * 1000 / out.median(), bareOut.median());
    BenchCommand.print(
        "the daemon's resident MiB around both: %d before, %d at most, %d after",
        resident.getFirst(), Collections.max(resident), resident.getLast());
  }

  private static void speed(String way, double file, double bare) {
    BenchCommand.print(
        "%-34s %9.1f %9.1f  %.0f%% of the bare channel", way, file, bare, 100 * file / bare);
  }

  private void measureMemory(int many) throws IOException {
    List<Map<String, Object>> idle = new ArrayList<>();
    BenchCommand.print("%n%-34s %12s %12s", "idle sandboxes, MiB each", "private", "proportional");
    for (int count : new TreeSet<>(List.of(Math.min(FEW, many), many))) {
      while (idle.size() < count) {
        idle.add(create());
        api.call("POST", pathOf(idle.getLast()) + "/processes", Map.of("command", List.of("true")));
      }
      settle();
      BenchCommand.print(
          "%-34s %12.1f %12.1f",
          "at " + count,
          daemon.sandboxMib("Private_Dirty") / count,
          daemon.sandboxMib("Pss") / count);
    }
  }
}
