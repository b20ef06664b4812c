package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("vm")
@Tag("level")
class PoolTest {
  private static Server server;

  /** From nothing, in a home whose sockets' paths are far over 108 bytes. */
  @BeforeAll
  static void start() {
    server = new Server(Server.Rights.ROOT_HELPER, "h".repeat(120));
    server.set("POOL_SIZE", "2").start().awaitReady();
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @BeforeEach
  void settle() {
    server.awaitIdle();
  }

  @Test
  @Tag("vm-only")
  void theFirstStartWritesAPrivateKey() {
    assertThat(server.home).hasSize(150);
    assertThat(Host.sh("stat -c %a " + server.home + "/admin.key")).isEqualTo("600");
    assertThat(server.api.key()).matches("e2b_[0-9a-f]{40}");
    assertThat(server.log()).doesNotContain(server.api.key());
  }

  @Test
  @Tag("vm-only")
  void theDaemonStartsFromCachedClasses() {
    assertThat(Host.sh("cat /proc/" + server.pid() + "/maps")).contains("/daemon.aot");
  }

  @Test
  @Tag("vm-only")
  void aReplySaysWhereItsTimeWent() {
    String timing =
        Api.send(server.api.posting(python("import time; time.sleep(1)")))
            .headers()
            .firstValue("Server-Timing")
            .orElseThrow();
    Map<String, Double> phases =
        Pattern.compile("(\\w+);dur=([0-9.]+)")
            .matcher(timing)
            .results()
            .collect(toMap(phase -> phase.group(1), phase -> Double.valueOf(phase.group(2))));
    assertThat(phases)
        .containsOnlyKeys(
            "queue", "lease", "prepare", "execute", "collect", "record", "guest", "total");
    assertThat(List.of(900.0, phases.get("guest"), phases.get("execute"), phases.get("total")))
        .isSorted();
  }

  @Test
  @Tag("vm-only")
  void itGrowsWhenRunsFindItEmpty() {
    try (Server growing = Server.seeded().set("POOL_MAX_SIZE", "1").start().awaitReady()) {
      assertThat(growing.vms()).isEmpty();
      assertThat(growing.api.run(python("pass")).exited(0).text("start")).isEqualTo("restored");
      assertThat(growing.api.count("size")).isEqualTo(1);
    }
  }

  @Test
  @Tag("vm-only")
  void theRehearsalIsNotInARunsPeakOfMemory() {
    Result result =
        server.api.run(
            Api.python(
                "print(open('/sys/fs/cgroup' + open('/proc/self/cgroup').read()[3:-1] +"
                    + " '/memory.peak').read())"));
    assertThat(result.text("start")).isEqualTo("warm");
    assertThat(result.usage("peak_memory_bytes"))
        .isPositive()
        .isLessThan(Long.parseLong(result.stdout().strip()));
  }

  @Test
  void aUsedVmIsDestroyedAndReplaced() {
    List<Server.Vmm> before = new ArrayList<>(server.vms());
    assertThat(server.api.run(python("pass")).exited(0).text("start")).isEqualTo("warm");
    server.awaitIdle();
    before.removeAll(server.vms());
    assertThat(before).hasSize(1);
    assertThat(server.remainsOf(before)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"KILL", "STOP"})
  void vmsThatDieOrHangWhileWaitingAreReplaced(String signal) {
    List<Server.Vmm> victims = server.vms().subList(0, signal.equals("KILL") ? 2 : 1);
    victims.forEach(vm -> vm.signal(signal));
    Host.eventually().until(() -> server.remainsOf(victims).isEmpty());
    server.awaitIdle();
    assertThat(server.api.run(python("pass")).exited(0).text("start")).isEqualTo("warm");
  }

  @Test
  void aRunRightAfterTheirDeathStillWorks() {
    Host.sh(
        "kill -KILL "
            + server.vms().stream().map(Server.Vmm::pid).collect(joining(" "))
            + "; sleep 0.3");
    assertThat(server.api.output(python("print(1)"))).isEqualTo("1\n");
  }

  @Test
  void theClockIsRightAfterAMinuteInThePool() throws InterruptedException {
    Thread.sleep(Duration.ofMinutes(1));
    double before = Double.parseDouble(Host.sh("date +%s.%N"));
    Result result = server.api.run(python("import time; print(time.time())")).exited(0);
    assertThat(Double.parseDouble(result.stdout()))
        .isBetween(before - 1, Double.parseDouble(Host.sh("date +%s.%N")) + 1);
    assertThat(result.text("start")).isEqualTo("warm");
  }

  @Test
  @Tag("vm-only")
  void clonesMapTheSameMemoryPrivately() {
    List<String> mappings =
        server.vms().stream()
            .map(
                vm ->
                    Host.sh(
                        "grep -E '/memory$|portfire-snapshot' /proc/"
                            + vm.pid()
                            + "/maps | head -n 1 | tr -s ' ' | cut -d' ' -f2,4,5"))
            .toList();
    assertThat(mappings)
        .hasSize(2)
        .containsOnly(mappings.getFirst())
        .allMatch(mapping -> mapping.startsWith("rw-p"));
  }

  @Test
  void aBurstIsAnsweredWithEachRunsOwnResult() {
    List<CompletableFuture<HttpResponse<String>>> calls =
        IntStream.range(0, 12)
            .mapToObj(i -> Api.sendLater(server.api.posting(python("print(" + i + ")"))))
            .toList();
    assertThat(calls.stream().map(call -> Result.of(call.join()).exited(0).stdout().strip()))
        .containsExactlyElementsOf(IntStream.range(0, 12).mapToObj(Integer::toString).toList());
    server.awaitIdle(); // which needs those that were started in the rush to be rehearsed
    assertThat(server.api.run(python("pass")).exited(0).text("start")).isEqualTo("warm");
  }
}
