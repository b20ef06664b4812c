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

/** A daemon beside one with ten times its VMs, tenants and stored runs. They take turns. */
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

  private record Side(BenchDaemon daemon, int vms, List<String> keys, Samples latencies) {}

  private BenchScale() {}

  static void measure(BenchHost host, BenchReport report, int vms, int samples, Duration gap)
      throws IOException {
    long needed = (TIMES + 1L) * vms * MIB_EACH_VM + MIB_FOR_DAEMONS;
    if (Headroom.memoryMib() < needed) {
      Main.say("leaving out the two sizes, which need " + needed + " MiB. Try a smaller --scale");
      return;
    }
    Main.say("measuring at two sizes ...");
    try (BenchDaemon few = start(host, vms);
        BenchDaemon many = start(host, TIMES * vms)) {
      List<Side> sides = List.of(fill(few, vms), fill(many, TIMES * vms));
      few.settle();
      many.settle();
      List<OpenLoop.Call> calls =
          OpenLoop.offer(
                  4 * samples,
                  gap,
                  i -> {
                    Side side = sides.get(i % 2);
                    return side.daemon().ask(side.keys().get(i / 2 % side.keys().size()));
                  })
              .calls();
      for (int i = 2 * samples; i < calls.size(); i++) { // the first half warms the JVMs up
        Answer answer = BenchDaemon.require(calls.get(i).answer());
        sides.get(i % 2).latencies().add(answer.millisecondsSince(calls.get(i).due()));
      }
      print("%n%-34s %7s %9s %9s", "VMs, tenants, stored runs", "samples", "p50 ms", "p99 ms");
      List<Double> memory = new ArrayList<>();
      List<Double> daemons = new ArrayList<>();
      for (Side side : sides) {
        side.daemon().settle();
        long own = side.daemon().footprint().residentMib();
        double each = side.daemon().pooledMib();
        memory.add(each);
        daemons.add((double) own);
        report.latency(
            "scale_" + side.vms(),
            "%d, %d, %d"
                .formatted(
                    side.vms(), side.keys().size(), side.keys().size() * RECORDS_EACH_TENANT),
            side.latencies(),
            BenchCommand.format("the daemon %d MiB, each VM %.1f", own, each));
      }
      report.atMost(
          "scale_latency",
          "10 x the VMs, tenants and records: x the p50",
          sides.getLast().latencies().median() / sides.getFirst().latencies().median(),
          1.2);
      report.atMost(
          "scale_memory", "and x the memory of each VM", memory.getLast() / memory.getFirst(), 1.2);
      report.atMost(
          "scale_daemon", "and x the daemon's", daemons.getLast() / daemons.getFirst(), 1.2);
    }
  }

  /** Pooled VMs use a small part of what is set aside for them. */
  private static BenchDaemon start(BenchHost host, int vms) throws IOException {
    Path home = Files.createDirectory(host.home().path().resolve("scale-" + vms));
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

  private static Side fill(BenchDaemon daemon, int vms) throws IOException {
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
    return new Side(daemon, vms, keys, new Samples());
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
