package dev.portfire.cli;

import static dev.portfire.cli.BenchCommand.print;

import dev.portfire.daemon.Headroom;
import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;

/** A daemon, and after it one with ten times its VMs, tenants and stored runs. */
final class BenchScale {
  private static final int TIMES = 10;
  private static final int TENANTS_EACH_VM = 2;
  private static final int RECORDS_EACH_TENANT = 100;
  private static final int WRITERS = 4;
  private static final long MIB_EACH_VM = 100;
  private static final long MIB_FOR_DAEMONS = 1500;

  /** Nobody approves it, so it leaves a stored record and audit entries, and needs no VM. */
  private static final Map<String, Object> RECORDED =
      Map.of("code", "print(1)", "store", true, "approval", true, "approval_wait_ms", 1);

  private record Side(int vms, Samples latencies, double daemonMib, double vmMib) {}

  private BenchScale() {}

  static void measure(BenchHost host, BenchReport report, int vms, int samples, Duration gap)
      throws IOException {
    long needed = (TIMES + 1L) * vms * MIB_EACH_VM + MIB_FOR_DAEMONS;
    if (Headroom.memoryMib() < needed) {
      Main.say("leaving out the two sizes, which need " + needed + " MiB. Try a smaller --scale");
      return;
    }
    Main.say("measuring at two sizes ...");
    Side few = measure(host, vms, samples, gap);
    Side many = measure(host, TIMES * vms, samples, gap);
    print("%n%-34s %7s %9s %9s", "VMs, tenants, stored runs", "samples", "p50 ms", "p99 ms");
    for (Side side : List.of(few, many)) {
      int tenants = TENANTS_EACH_VM * side.vms();
      report.latency(
          "scale_" + side.vms(),
          "%d, %d, %d".formatted(side.vms(), tenants, tenants * RECORDS_EACH_TENANT),
          side.latencies(),
          BenchCommand.format("the daemon %.0f MiB, each VM %.1f", side.daemonMib(), side.vmMib()));
    }
    report.atMost(
        "scale_latency",
        "10 x the VMs, tenants and records: x the p50",
        many.latencies().median() / few.latencies().median(),
        1.2);
    report.atMost("scale_memory", "and x the memory of each VM", many.vmMib() / few.vmMib(), 1.2);
    report.atMost("scale_daemon", "and x the daemon's", many.daemonMib() / few.daemonMib(), 1.2);
  }

  /** Another daemon fills the home, so that both sizes are measured on equally warm JVMs. */
  private static Side measure(BenchHost host, int vms, int samples, Duration gap)
      throws IOException {
    Path home = Files.createDirectory(host.home().path().resolve("scale-" + vms));
    List<String> keys;
    try (BenchDaemon filler = start(host, home, 0)) {
      keys = fill(filler, vms);
    }
    try (BenchDaemon daemon = start(host, home, vms)) {
      daemon.settle();
      List<OpenLoop.Call> calls =
          OpenLoop.offer(2 * samples, gap, i -> daemon.ask(keys.get(i % keys.size()))).calls();
      var latencies = new Samples();
      for (OpenLoop.Call call :
          calls.subList(samples, calls.size())) { // the first half warms it up
        latencies.add(BenchDaemon.require(call.answer()).millisecondsSince(call.due()));
      }
      daemon.settle();
      return new Side(
          vms, latencies, (double) daemon.footprint().residentMib(), daemon.pooledMib());
    }
  }

  /** Pooled VMs use a small part of what is set aside for them. */
  private static BenchDaemon start(BenchHost host, Path home, int vms) throws IOException {
    return new BenchDaemon(
        new Home(home, home.resolve("audit")),
        host.launcher(),
        Map.of(
            Setting.POOL_SIZE,
            Integer.toString(vms),
            Setting.SANDBOXES_POOL_SIZE,
            "0",
            Setting.CAPACITY_MEMORY_MIB,
            Integer.toString(1 << 30)));
  }

  private static List<String> fill(BenchDaemon daemon, int vms) throws IOException {
    List<String> keys = new ArrayList<>();
    for (int i = 0; i < TENANTS_EACH_VM * vms; i++) {
      String tenant = "t" + i;
      daemon
          .api()
          .call(
              "POST",
              "/v1/tenants",
              Map.of("name", tenant, "quota", Map.of("requests_per_second", 100_000)));
      keys.add(
          String.valueOf(
              daemon.api().call("POST", "/v1/keys", Map.of("tenant", tenant)).get("key")));
    }
    List<RemoteService> clients = new ArrayList<>();
    for (String key : keys) {
      clients.add(daemon.api(key));
    }
    List<Future<?>> writers = new ArrayList<>();
    for (int i = 0; i < WRITERS; i++) {
      writers.add(
          Waits.start(
              () -> {
                for (RemoteService client : clients) {
                  store(client, RECORDS_EACH_TENANT / WRITERS);
                }
                return keys;
              }));
    }
    for (Future<?> writer : writers) {
      Waits.get(writer, Duration.ofHours(2), "storing runs");
    }
    return keys;
  }

  private static void store(RemoteService api, int count) throws IOException {
    for (int i = 0; i < count; i++) {
      try {
        api.call("POST", "/v1/runs", RECORDED);
      } catch (RemoteService.Refused refused) {
        if (!refused.is(ErrorCode.APPROVAL_DENIED)) {
          throw refused;
        }
      }
    }
  }
}
