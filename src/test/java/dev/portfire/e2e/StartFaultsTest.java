package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A failure at each step of the daemon's start, and of a VM's. */
@Tag("long")
class StartFaultsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          export PORTFIRE_CONFIG=absent                              | cannot read the configuration
          export PORTFIRE_LISTEN=0.0.0.0:0                           | beyond loopback
          export PORTFIRE_TLS_KEY=/dev/null PORTFIRE_TLS_CERTIFICATE=/dev/null | cannot use portfire.tls.certificate
          touch owners                                               | owners: a file is in the way
          echo weak >admin.key                                       | must hold one key
          seq 999 >portfire.db                                       | not a database
          touch audit                                                | audit: a file is in the way
          mkdir audit; echo x >audit/signing.key                     | is not an Ed25519 private key
          export PORTFIRE_QEMU_PATH=/absent                          | cannot find /absent
          export PORTFIRE_HELPER_SOCKET=absent                       | does not answer
          touch vms                                                  | vms: a file is in the way
          touch images                                               | images: a file is in the way
          touch snapshots                                            | snapshots: a file is in the way
          export PORTFIRE_CAPACITY_MEMORY_MIB=9                      | portfire.capacity.memory-mib is 9
          """)
  void theDaemonNamesTheCauseInOneLineAndLeavesNothing(
      String damage, String message, @TempDir Path home) {
    Shell start =
        Shell.run(
            Map.of("PORTFIRE_HOME", home.toString(), "PORTFIRE_LISTEN", "127.0.0.1:0"),
            "",
            "bash",
            "-c",
            "cd $PORTFIRE_HOME; " + damage + "; exec timeout 100 \"$0\" serve",
            Host.launcher());
    assertThat(start.status()).as(start.stderr()).isEqualTo(125);
    assertThat(start.stderr()).hasLineCount(1).contains(message);
    assertThat(Host.sh("cd " + home + "; echo owners/*/ daemon.ur[l]")).isEmpty();
    Host.eventually()
        .until(
            () ->
                ProcessHandle.allProcesses()
                    .noneMatch(
                        process ->
                            process.info().commandLine().orElse("").contains(home.toString())));
  }

  /** Each run's VM is killed a little later in its start than the one before. */
  @Test
  void aVmThatDiesAtAnyMomentOfItsStartIsReplacedOrReported() {
    try (Server server = Server.seeded()) {
      String qemu = server.directory + "/qemu";
      Consumer<Integer> dieAfter =
          millis ->
              Host.sh(
                  "printf '#!/bin/sh\\nexec timeout -s KILL %s qemu-system-x86_64 \"$@\"\\n' >%s; chmod 755 %2$s"
                      .formatted(millis / 1000.0, qemu));
      dieAfter.accept(999_000);
      server.set("QEMU_PATH", qemu).start().awaitReady();
      Set<Integer> statuses = new TreeSet<>();
      for (int millis = 5; !statuses.contains(200); millis = millis * 3 / 2) {
        dieAfter.accept(millis);
        HttpResponse<String> reply = Api.send(server.api.posting(python("print(1)")));
        statuses.add(reply.statusCode());
        assertThat(reply.body()).containsAnyOf("\"stdout\":\"1\\n\"", "vm_unavailable", "vm_lost");
        dieAfter.accept(999_000);
        assertThat(server.api.output(python("print(1)"))).isEqualTo("1\n");
      }
      assertThat(statuses).contains(503);
    }
  }

  @Test
  void asyncRunsOutwaitAHostThatCannotStartVms() {
    try (Server server = Server.seeded()) {
      String qemu = server.directory + "/qemu";
      String working =
          "printf '#!/bin/sh\\nexec qemu-system-x86_64 \"$@\"\\n' >%1$s; chmod 755 %1$s"
              .formatted(qemu);
      Host.sh(working);
      server.set("QEMU_PATH", qemu).start().awaitReady();
      Host.sh("printf '#!/bin/sh\\n[ $1 = --version ] && exec qemu-system-x86_64 $1\\n' >" + qemu);
      List<String> runs =
          Stream.generate(() -> server.api.submit(python("print(1)"))).limit(2).toList();
      Host.eventually()
          .until(
              () ->
                  runs.stream()
                      .allMatch(
                          run -> server.log().split(run + " got no working VM", -1).length > 4));
      new Result(server.api.ask("POST /v1/runs/" + runs.getLast() + "/cancel", ""))
          .ended("cancelled");
      server.stop("TERM");
      assertThat(server.start().api.status(runs.getFirst())).isEqualTo("queued");
      Host.sh(working);
      assertThat(server.api.await(runs.getFirst()).exited(0).stdout()).isEqualTo("1\n");
    }
  }

  @Test
  void aDiskThatIsNearlyFullStopsRunsAndReadiness() {
    try (Server server = Server.seeded().set("CAPACITY_FREE_DISK_MIB", "999999999999").start()) {
      Api.problem(Api.send(server.api.posting(python(""))), 503, "storage_unavailable");
      assertThat(server.isReady()).isFalse();
      assertThat(server.api.get("/v1/runs").get("runs")).isEmpty();
    }
  }
}
