package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Tag("vm")
@Timeout(3600)
class SandboxRestartTest {
  private final Server server = Server.seeded();

  @AfterEach
  void stop() {
    server.close();
  }

  /** The same sandbox, through the next daemon. */
  private Box after(String signal, Box box) {
    server.stop(signal);
    return new Box(server.start().api, box.id());
  }

  @Test
  void itComesFromThePoolWithTheDefaultsAndOutlivesTheDaemon() {
    Api api =
        server.set("SANDBOXES_POOL_SIZE", "1").set("CAPACITY_MEMORY_MIB", "20000").start().api;
    Box lost = Box.make(api, "");
    Server.Vmm lostVm = server.keptVms().getFirst();
    Host.eventually()
        .until(() -> Api.send(api.to("/q/metrics")).body().contains("portfire_sandboxes_warm 1"));
    JsonNode made = api.ask("POST /v1/sandboxes", "");
    assertThat(
            Stream.of(
                    "/start",
                    "/limits/memory_mib",
                    "/limits/cpu_percent",
                    "/limits/disk_mib",
                    "/ttl_ms")
                .map(field -> made.at(field).asText()))
        .containsExactly("warm", "1024", "100", "4096", "900000");
    Box box = new Box(api, made.get("id").asText());
    box.ask("POST", "'ttl_ms': 7200000");
    int pid = box.remember("alive");
    box.background("while :; do date +%s >>beats; sleep 0.5; done");

    server.set("SANDBOXES_POOL_SIZE", "0");
    box = after("TERM", box);
    assertThat(box.recall(pid)).isEqualTo("alive");

    server.stop("KILL");
    Host.sh("kill -KILL " + lostVm.pid());
    String away = Host.sh("sleep 3; date +%s; sleep 3");
    box = after("KILL", box);
    assertThat(box.recall(pid)).isEqualTo("alive");
    assertThat(box.read("beats").lines().map(Long::parseLong))
        .as("it ran while no daemon did")
        .anyMatch(beat -> Math.abs(beat - Long.parseLong(away)) <= 2);
    assertThat(new Box(server.api, lost.id()).state()).isEqualTo("dead lost");
    assertThat(server.remainsOf(List.of(lostVm))).isEmpty();
  }

  @Test
  void aCrashInMidPauseLeavesTheEarlierStateWhole() {
    Box box = Box.make(server.start().api, "");
    box.sh("head -c 30M /dev/urandom >/dev/shm/ballast; echo whole >note");
    int pid = box.remember("memory");
    String watching = server.directory + "/watching";
    var killer =
        CompletableFuture.runAsync(
            () ->
                Host.sh(
                    "touch %s; until [[ -n $(find %s/lockers -name memory -size +1M) ]]; do :; done; kill -KILL %s"
                        .formatted(watching, server.home, server.pid())));
    Host.eventually().until(() -> Host.attempt("test -e " + watching).status() == 0);
    Box pausing = box;
    assertThatThrownBy(pausing::pause).hasCauseInstanceOf(IOException.class);
    killer.join();

    box = after("KILL", box);
    assertThat(box.state()).isEqualTo("running");
    assertThat(box.recall(pid)).isEqualTo("memory");
    assertThat(Host.sh("ls " + server.home + "/lockers")).isEmpty();

    box.pause();
    box = after("KILL", box);
    box.resume();
    assertThat(List.of(box.recall(pid), box.read("note"))).containsExactly("memory", "whole\n");
  }
}
