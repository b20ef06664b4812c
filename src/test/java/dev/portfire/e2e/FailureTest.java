package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With no pool, so that the only VM is the run's own. */
@Tag("vm")
@Tag("level")
class FailureTest {
  private static final String WAIT = "import time; print('up', flush=True); time.sleep(9999)";
  private static Server server;

  @BeforeAll
  static void start() {
    server = Server.seeded().start().awaitReady();
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @AfterEach
  void settle() {
    server.awaitIdle();
  }

  private static Server.Vmm signalTheVmm(String signal) {
    List<Server.Vmm> vms = server.vms();
    assertThat(vms).hasSize(1);
    vms.getFirst().signal(signal);
    return vms.getFirst();
  }

  @Test
  @Tag("vm-only")
  void anEmptyPoolRestoresOnDemand() {
    assertThat(server.api.run(python("pass")).exited(0).text("start")).isEqualTo("restored");
  }

  @Test
  void aVmThatDiesIsAnErrorAndNotTriedAgain() throws IOException {
    Api.Request request = python(WAIT).limit("timeout_ms", 3_000_000);
    try (Api.Events run =
        server.api.stream(server.api.posting(request).header("Idempotency-Key", "dies"))) {
      run.expect("up\n");
      CompletableFuture<HttpResponse<String>> plain =
          Api.sendLater(server.api.posting(request).header("Idempotency-Key", "dies"));
      Server.Vmm vm = signalTheVmm("KILL");
      JsonNode event = run.next();
      assertThat(event.get("type").asText() + " " + event.get("code").asText())
          .isEqualTo("error vm_lost");
      Api.problem(plain.join(), 502, "vm_lost");
      server.awaitIdle();
      assertThat(server.remainsOf(List.of(vm))).isEmpty();
    }
  }

  @Test
  void theDeadlineHoldsWhenTheGuestStopsAnswering() throws IOException {
    try (Api.Events run = server.api.stream(python(WAIT).limit("timeout_ms", 10_000))) {
      run.expect("up\n");
      Server.Vmm vm = signalTheVmm("STOP");
      Result result = new Result(run.last()).ended("timed_out").hit("timeout_ms");
      assertThat(result.stdout()).isEqualTo("up\n");
      assertThat(result.json().at("/usage/cpu_ms").isNull())
          .as("what the guest never said is not made up")
          .isTrue();
      assertThat(server.log()).contains("run " + result.text("id") + ": its guest fell silent");
      server.awaitIdle();
      assertThat(server.remainsOf(List.of(vm))).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "chmod u+w memory; printf damage | dd of=memory bs=1 seek=20000000 conv=notrunc"
            + " status=none",
        "chmod u+w state; truncate -s 100 state",
        "rm -f memory"
      })
  @Tag("vm-only")
  void aDamagedSnapshotIsMadeAgain(String damage) {
    long before = snapshotsMade();
    Host.sh("cd " + server.home + "/snapshots/*-368-1; " + damage);
    assertThat(server.api.output(python("print(1)"))).isEqualTo("1\n");
    assertThat(snapshotsMade()).isEqualTo(before + 1);
  }

  private static long snapshotsMade() {
    return server.log().lines().filter(line -> line.contains("making a snapshot: done")).count();
  }

  @Test
  @Tag("vm-only")
  void aKilledDaemonsVmsAreSweptAtTheNextStart() throws IOException {
    List<Server.Vmm> vms;
    try (Api.Events one = server.api.stream(python(WAIT));
        Api.Events two = server.api.stream(python(WAIT))) {
      one.expect("up\n");
      two.expect("up\n");
      var _ = Api.sendLater(server.api.posting(python(WAIT)));
      Host.eventually().until(() -> server.vms().size() == 3);
      server.stop("KILL");
      vms = server.vms();
    }
    assertThat(server.remainsOf(vms)).contains("process");
    String key = server.api.key();
    long snapshot =
        Long.parseLong(Host.sh("stat -c %i " + server.home + "/snapshots/*-368-1/memory"));
    server.start().awaitReady();
    assertThat(server.remainsOf(vms)).isEmpty();
    assertThat(Host.sh("find " + server.home + " -type s | wc -l"))
        .as("only the new helper's")
        .isIn("0", "1");
    assertThat(server.api.key()).isEqualTo(key);
    assertThat(Host.sh("stat -c %i " + server.home + "/snapshots/*-368-1/memory"))
        .isEqualTo(Long.toString(snapshot));
  }

  @Test
  void stoppingCancelsRunsAndSaysSo() throws IOException {
    try (Api.Events run = server.api.stream(python(WAIT))) {
      run.expect("up\n");
      List<Server.Vmm> vms = server.vms();
      server.stop("TERM");
      new Result(run.last()).ended("cancelled");
      assertThat(server.remainsOf(vms)).isEmpty();
    } finally {
      server.start().awaitReady();
    }
  }
}
