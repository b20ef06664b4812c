package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a daemon does when its surroundings are not as they were. */
@Tag("long")
class StartTest {
  @Test
  void whenTheVmmCannotStartItBacksOffIsUnreadyAndRecovers() {
    try (Server server = Server.seeded()) {
      String qemu = server.directory + "/qemu";
      Host.sh(
          "printf '#!/bin/sh\\n"
              + "[ \"$1\" = --version ] && exec qemu-system-x86_64 $1\\n"
              + "echo out of cheese >&2\\n"
              + "' >"
              + qemu
              + "; chmod 755 "
              + qemu);
      server.set("QEMU_PATH", qemu).set("POOL_SIZE", "1").start();
      Host.eventually().until(() -> server.log().contains("again in 2000 ms"));
      assertThat(server.log())
          .containsSubsequence(
              "again in 250 ms", "out of cheese", "again in 500 ms", "again in 1000 ms");
      assertThat(server.isReady()).isFalse();
      assertThat(Api.send(server.api.anonymous("/q/health/live")).statusCode()).isEqualTo(200);
      assertThat(
              Api.problem(Api.send(server.api.posting(python(""))), 503, "vm_unavailable")
                  .get("detail")
                  .asText())
          .contains("out of cheese");

      Host.sh("printf '#!/bin/sh\\nexec qemu-system-x86_64 \"$@\"\\n' >" + qemu);
      Host.eventually().until(server::isReady);
      assertThat(server.api.output(python("print(1)"))).isEqualTo("1\n");
    }
  }

  @Test
  void stoppingWhileThePoolFillsLeavesNothing() {
    try (Server server =
        Server.seeded().set("POOL_SIZE", "50").set("CAPACITY_MEMORY_MIB", "99999")) {
      for (int started = 1; started <= 3; started++) {
        int enough = started;
        server.start();
        Host.eventually().until(() -> server.vms().size() >= enough);
        server.stop("TERM");
        assertThat(Host.sh("find " + server.home + "/{vms,jails} -mindepth 1")).isEmpty();
      }
    }
  }

  @Test
  void aHelperThatDiesIsStartedAgain() {
    try (Server server = Server.seeded().set("POOL_SIZE", "1").start().awaitReady()) {
      List<Server.Vmm> before = server.vms();
      ProcessHandle helper =
          ProcessHandle.of(Long.parseLong(server.pid()))
              .orElseThrow()
              .children()
              .findFirst()
              .orElseThrow();
      helper.destroyForcibly();
      helper.onExit().join();
      assertThat(server.api.output(python("print(1)"))).isEqualTo("1\n");
      server.awaitIdle();
      assertThat(server.remainsOf(before)).isEmpty();
      assertThat(server.log()).contains("the helper died").doesNotContain("making a snapshot");
    }
  }

  @Test
  void aHungVmIsGivenUpLongBeforeTheDeadline() {
    try (Server server =
        Server.seeded().set("POOL_SIZE", "1").set("PATIENCE", "1").start().awaitReady()) {
      Host.sh("kill -STOP " + server.vms().getFirst().pid());
      assertThat(
              Api.send(server.api.posting(python("").limit("timeout_ms", 3_000_000))).statusCode())
          .as("lost, or never leased because a ping had taken it")
          .isIn(502, 200);
    }
  }

  @Test
  void aRememberedRunHoldsNoChannel() {
    try (Server server = Server.seeded().start().awaitReady()) {
      for (String key : List.of("a", "b")) {
        Result.of(
                Api.send(
                    server
                        .api
                        .posting(python("input()").with("stdin", "x"))
                        .header("Idempotency-Key", key)))
            .exited(0);
      }
      Host.eventually()
          .untilAsserted(
              () ->
                  assertThat(
                          Host.sh(
                                  System.getProperty("java.home")
                                      + "/bin/jcmd "
                                      + server.pid()
                                      + " GC.class_histogram")
                              .lines())
                      .anyMatch(line -> line.endsWith(".run.Run"))
                      .noneMatch(line -> line.endsWith(".channel.ChannelStream")));
    }
  }

  @Test
  void aStaleSnapshotIsReplaced() {
    try (Server server = Server.seeded()) {
      List<String> before = Host.sh("ls " + server.home + "/snapshots").lines().toList();
      server.set("LIMITS_DEFAULT_PROCESSES", "5").start().awaitReady();
      assertThat(Host.sh("ls " + server.home + "/snapshots").lines())
          .isNotEmpty()
          .doesNotContainAnyElementsOf(before);
      server
          .api
          .run(python("import os, time\nwhile os.fork(): pass\ntime.sleep(99)"))
          .exited(1)
          .hit("processes");
    }
  }

  @Test
  void withoutSnapshotsEachVmIsBooted() {
    try (Server server = Server.seeded().set("SNAPSHOTS_ENABLED", "false").start()) {
      assertThat(server.api.run(python("pass")).exited(0).text("start")).isEqualTo("booted");
    }
  }

  @Test
  void aTakenHomeOrPortIsRefusedInOneLine(@TempDir Path other) {
    Server running = Server.shared();
    Shell sameHome =
        Shell.run(
            Map.of("PORTFIRE_HOME", running.home),
            "",
            Host.launcher(),
            "serve",
            "--listen",
            "127.0.0.1:0");
    Shell samePort =
        Shell.run(
            Map.of("PORTFIRE_HOME", other.toString()),
            "",
            Host.launcher(),
            "serve",
            "--listen",
            running.api.url().substring("http://".length()));
    assertThat(List.of(sameHome.status(), samePort.status())).containsOnly(125);
    assertThat(sameHome.stderr()).hasLineCount(1).contains("another daemon is serving");
    assertThat(samePort.stderr()).hasLineCount(1).contains("cannot listen on");
    assertThat(running.api.output(python("print(1)"))).isEqualTo("1\n");
  }

  @Test
  void theEmulatorIsConfinedAsTheLogSays() {
    Server server = Server.shared();
    server.awaitIdle();
    String log = server.log();
    String proc = "/proc/" + server.vms().getFirst().pid();
    assertThat(log).containsOnlyOnce("not a security boundary");
    assertThat(Host.sh("cat " + proc + "/status"))
        .contains("NoNewPrivs:\t1", "Seccomp:\t2", "CapEff:\t0000000000000000")
        .doesNotContain("Uid:\t0\t");
    assertThat(Host.sh("cat " + proc + "/environ")).isEmpty();
    assertThat(
            Host.sh("readlink " + proc + "/ns/net").equals(Host.sh("readlink /proc/self/ns/net")))
        .isEqualTo(!log.contains("namespaces"));
    assertThat(Host.sh("ls " + proc + "/root/").lines().toList().contains("var"))
        .isEqualTo(!log.contains("chroot"));
    assertThat(Host.sh("cat " + proc + "/cgroup").contains("/portfire-"))
        .isEqualTo(log.contains("cgroup-v"));
    assertThat(Host.sh("(printf x 1<>" + proc + "/fd/3) 2>&1 || true"))
        .as("the shared snapshot is sealed")
        .contains("not permitted");
  }
}
