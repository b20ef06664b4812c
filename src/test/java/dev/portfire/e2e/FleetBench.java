package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * What the shared database adds to a warm run, and another host to a call. The samples take turns.
 */
@Tag("fleet-bench")
class FleetBench {
  private static final int RUNS = 120;
  private static final int CALLS = 3000;
  private static final Pattern PHASE = Pattern.compile("(\\w+);dur=([0-9.]+)");

  private final Map<String, List<Double>> samples = new TreeMap<>();

  private void add(String name, double ms) {
    samples.computeIfAbsent(name, _ -> new ArrayList<>()).add(ms);
  }

  private double percentile(String name, int percent) {
    List<Double> sorted = samples.get(name).stream().sorted().toList();
    return sorted.get(Math.ceilDiv(sorted.size() * percent, 100) - 1);
  }

  private HttpResponse<String> time(String name, HttpRequest.Builder request) {
    long began = System.nanoTime();
    HttpResponse<String> reply = Api.send(request);
    add(name, (System.nanoTime() - began) / 1e6);
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    return reply;
  }

  private void report(String what, String base, String other, int targetMs) {
    samples
        .keySet()
        .forEach(
            name ->
                System.out.printf(
                    Locale.ROOT,
                    "%-28s p50 %7.2f ms  p99 %7.2f ms%n",
                    name,
                    percentile(name, 50),
                    percentile(name, 99)));
    System.out.printf(
        Locale.ROOT,
        "%s: %.2f ms more at the median, of %d samples. The target is %d%n%n",
        what,
        percentile(other, 50) - percentile(base, 50),
        samples.get(base).size(),
        targetMs);
    samples.clear();
  }

  private static long cpuMs(String pid) {
    return ProcessHandle.of(Long.parseLong(pid))
        .flatMap(process -> process.info().totalCpuDuration())
        .orElseThrow()
        .toMillis();
  }

  private static Api clientOf(Server server) {
    return server.api.newClient("'quota': {'requests_per_second': 100000}");
  }

  private void warmRun(String name, Server server, Api client) {
    HttpResponse<String> reply = time(name, client.posting(Api.python("print(1)")));
    assertThat(reply.body()).contains("\"stdout\":\"1\\n\"");
    if (reply.body().contains("\"start\":\"warm\"")) {
      PHASE
          .matcher(reply.headers().firstValue("Server-Timing").orElseThrow())
          .results()
          .forEach(phase -> add(name + " " + phase.group(1), Double.parseDouble(phase.group(2))));
    } else {
      System.out.printf(
          Locale.ROOT,
          "left out: a run on %s of %.0f ms that was not warm%n",
          name,
          samples.get(name).removeLast());
    }
    Host.eventually()
        .pollInterval(Duration.ofMillis(40))
        .until(() -> server.api.count("warm") == 1 && server.api.count("running") == 0);
  }

  @Test
  void postgresBesideSqliteAndAForwardedCallBesideADirectOne() throws IOException {
    try (var cluster = new Cluster();
        var single =
            new Server(Server.Rights.ROOT_HELPER, "home")
                .set("POOL_SIZE", "1")
                .start()
                .awaitReady();
        var owner =
            cluster
                .enrol(Server.seededFrom(single, Server.Rights.ROOT_HELPER), "owner")
                .set("POOL_SIZE", "1")
                .start()
                .awaitReady();
        var other = cluster.enrol(Server.seededFrom(single, Server.Rights.ROOT_HELPER), "other")) {
      Api alone = clientOf(single);
      Api direct = clientOf(owner);
      for (int sample = -RUNS * 2 / 3; sample < RUNS; sample++) {
        if (sample == 0) {
          samples.clear();
        }
        warmRun("SQLite", single, alone);
        warmRun("PostgreSQL", owner, direct);
      }
      report("a warm run on PostgreSQL", "SQLite", "PostgreSQL", 3);

      Api around = new Api(other.start().awaitReady().api.url(), direct.key());
      Box box = Box.make(direct, "");
      box.write("note", "1");
      for (String call : List.of("", "/files?path=note")) {
        int count = call.isEmpty() ? CALLS : CALLS / 6;
        Map<String, String> pids =
            new TreeMap<>(
                Map.of(
                    "its host",
                    owner.pid(),
                    "the other",
                    other.pid(),
                    "its VM",
                    owner.keptVms().getFirst().pid()));
        Map<String, Long> before = new TreeMap<>();
        for (int sample = -count / 2; sample < count; sample++) {
          if (sample == 0) {
            samples.clear();
            pids.forEach((name, pid) -> before.put(name, cpuMs(pid)));
          }
          time("direct", direct.to(box.path() + call));
          time("forwarded", around.to(box.path() + call));
        }
        pids.forEach(
            (name, pid) ->
                System.out.printf(
                    Locale.ROOT,
                    "CPU of %s for a pair of calls: %.2f ms%n",
                    name,
                    (cpuMs(pid) - before.get(name)) / (double) count));
        report("forwarding GET /v1/sandboxes/{id}" + call, "direct", "forwarded", 2);
      }
      box.sh("head -c 64M /dev/urandom >large");
      for (Api way : List.of(direct, around, direct, around)) {
        long began = System.nanoTime();
        try (InputStream download = Api.open(way.to(box.path() + "/files?path=large")).body()) {
          assertThat(download.transferTo(OutputStream.nullOutputStream())).isEqualTo(64 << 20);
        }
        System.out.printf(
            Locale.ROOT,
            "a download, %s: %.0f MiB/s%n",
            way.equals(direct) ? "direct" : "forwarded",
            64e9 / (System.nanoTime() - began));
      }
    }
  }
}
