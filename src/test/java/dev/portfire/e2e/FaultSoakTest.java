package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Many async runs, while VMMs, the helper, the snapshot and the daemon itself are attacked at
 * random.
 */
@Tag("soak")
@Timeout(value = 6, unit = TimeUnit.HOURS)
class FaultSoakTest {
  private static final int RUNS =
      Integer.parseInt(requireNonNullElse(System.getenv("SOAK_RUNS"), "10000"));
  private static final int BACKLOG = 8;
  private static final int RUNS_PER_FAULT = 25;

  private final Random random =
      new Random(Long.parseLong(requireNonNullElse(System.getenv("SOAK_SEED"), "1")));
  private final Map<String, Integer> faults = new TreeMap<>();
  private final Map<String, Integer> verdicts = new TreeMap<>();
  private final Deque<Map.Entry<String, Integer>> open = new ArrayDeque<>();
  private final Set<String> cancelled = new HashSet<>();
  private final Set<Server.Vmm> seen = new HashSet<>();

  /** Pids come round again in so long a test. A handle knows its process by the start time too. */
  private final Set<ProcessHandle> processes = new HashSet<>();

  @Test
  void noAcceptedRunIsLostAndNothingLeaks() {
    try (Server server =
        Server.seeded()
            .set("PATIENCE", "1")
            .set("CAPACITY_RUNS", "3")
            .set("DRAIN_MS", "60000")
            .start()
            .awaitReady()) {
      List<String> keys = Stream.generate(() -> server.api.newClient("").key()).limit(3).toList();
      for (int number = 0; number < RUNS; number++) {
        open.add(
            Map.entry(
                new Api(server.api.url(), keys.get(random.nextInt(keys.size())))
                    .submit(python("print(" + number + ")").limit("timeout_ms", 20_000)),
                number));
        if (random.nextInt(RUNS_PER_FAULT) == 0) {
          strike(server, number < RUNS / 2);
        }
        if (number % Math.ceilDiv(RUNS, 20) == 0) {
          System.out.println(number + " runs; resident MiB: " + server.residentMib());
        }
        while (open.size() > (number == RUNS - 1 ? 0 : BACKLOG)) {
          settle(server);
        }
      }
      server.awaitIdle();
      System.out.println(
          RUNS
              + " runs: "
              + verdicts
              + "; faults: "
              + faults
              + "; resident MiB: "
              + server.residentMib());
      assertThat(RUNS - verdicts.get("exited"))
          .as("a fault costs only the runs that it met")
          .isBetween(
              1,
              faults.values().stream().mapToInt(count -> count).sum()
                  + 2 * faults.getOrDefault("SIGKILL", 0));
      Map<String, Long> logged =
          server
              .portfire("audit export")
              .succeeded()
              .lines()
              .collect(
                  Collectors.groupingBy(
                      line -> Api.parse(line).get("action").asText(), Collectors.counting()));
      assertThat(logged)
          .containsEntry("run.accepted", (long) RUNS)
          .containsEntry("run.ended", (long) RUNS);
      assertThat(server.portfire("audit verify").succeeded()).startsWith("intact");
      assertThat(server.remainsOf(List.copyOf(seen))).isEmpty();
      assertThat(processes)
          .isNotEmpty()
          .noneMatch(process -> process.isAlive() && Host.isAlive(Long.toString(process.pid())));
      assertThat(
              Host.sh(
                  "cd "
                      + server.home
                      + "; find vms jails -mindepth 1; ls -d owners/*/ | tail -n +2"))
          .isEmpty();
      for (String held : List.of("fd", "task")) {
        assertThat(Host.sh("ls /proc/" + server.pid() + "/" + held).lines())
            .as(held)
            .hasSizeLessThan(100);
      }
    }
  }

  private void settle(Server server) {
    Map.Entry<String, Integer> run = open.remove();
    Result result;
    try {
      result = server.api.await(run.getKey());
    } catch (ConditionTimeoutException e) {
      throw new AssertionError("run " + run.getValue() + " is stuck. " + server.log(), e);
    }
    verdicts.merge(result.text("status"), 1, Integer::sum);
    switch (result.text("status")) {
      case "exited" -> assertThat(result.exited(0).stdout()).isEqualTo(run.getValue() + "\n");
      case "cancelled" -> assertThat(cancelled).contains(run.getKey());
      case "timed_out" -> result.hit("timeout_ms");
      default ->
          assertThat(result.text("status") + " " + result.json().at("/error/code").asText())
              .as("%s", result)
              .isEqualTo("lost vm_lost");
    }
  }

  /** The last daemon is left alive for long, so that what it leaks would show. */
  private void strike(Server server, boolean mayRestart) {
    List<Server.Vmm> vms = server.vms();
    for (Server.Vmm vm : vms) {
      seen.add(new Server.Vmm(vm.id(), ""));
      if (!vm.pid().isEmpty()) {
        ProcessHandle.of(Long.parseLong(vm.pid())).ifPresent(processes::add);
      }
    }
    String vmm =
        vms.stream().map(Server.Vmm::pid).filter(pid -> !pid.isEmpty()).findFirst().orElse("none");
    int dice = random.nextInt(mayRestart ? 20 : 16);
    String fault =
        dice < 7
            ? "killed VMM"
            : dice < 9
                ? "hung VMM"
                : dice < 13
                    ? "cancel"
                    : dice < 15
                        ? "killed helper"
                        : dice < 16 ? "damaged snapshot" : dice < 19 ? "SIGKILL" : "SIGTERM";
    faults.merge(fault, 1, Integer::sum);
    switch (fault) {
      // The pid may be stale by now, so it is checked to be still this daemon's VMM.
      case "killed VMM", "hung VMM" ->
          Host.attempt(
              "grep -q \"^%1$s \" /dev/null %2$s/jails/*/process && kill -%3$s %1$s"
                  .formatted(vmm, server.home, fault.equals("hung VMM") ? "STOP" : "KILL"));
      case "cancel" -> {
        cancelled.add(open.element().getKey());
        server.api.ask("POST /v1/runs/" + open.element().getKey() + "/cancel", "");
      }
      case "killed helper" ->
          ProcessHandle.of(Long.parseLong(server.pid()))
              .orElseThrow()
              .children()
              .forEach(ProcessHandle::destroyForcibly);
      case "damaged snapshot" -> Host.attempt("rm -f " + server.home + "/snapshots/*/state");
      default -> {
        server.stop(fault.substring("SIG".length()));
        server.start();
      }
    }
  }
}
