package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real VMs whose agent turns on the host. Each harms only its own run. */
@Tag("emulated")
class HostileAgentTest {
  private static Server server;
  private static String bystander;

  @BeforeAll
  static void start() {
    server = new Server(Server.Rights.ROOT_HELPER, "home");
    Host.sh(
        """
        root=$PWD; mkdir %1$s/app; cd %1$s/app; cp %2$s/{portfire-helper,vmlinux*,root.erofs*,packages,blank*} .
        mkdir tree; cd tree; cpio --quiet -id <%2$s/initramfs; mkdir -p modules
        gcc -D_GNU_SOURCE -O2 -static -Wl,--wrap=link_send -o init $root/rootfs/agent/*.c $root/src/test/c/hostile-agent.c
        find init modules | cpio --quiet -o -H newc -R 0:0 >../initramfs; cd ..; sha256sum initramfs >initramfs.sha256
        """
            .formatted(server.directory, Host.app()));
    bystander =
        server
            .set("JAVA_OPTIONS", "-Xmx256m -Dportfire.app=" + server.directory + "/app")
            .start()
            .awaitReady()
            .api
            .occupy();
  }

  @AfterAll
  static void stop() {
    try (Server _ = server) {
      server.api.writeStdin(bystander, "unharmed", true);
      assertThat(server.api.await(bystander).exited(0).stdout()).isEqualTo("unharmed\n");
    }
  }

  @AfterEach
  void itsVmIsGoneAndOthersRun() {
    Host.eventually().until(() -> server.vms().size() == 1);
    assertThat(server.api.output(python("print(1)"))).isEqualTo("1\n");
  }

  private static Api.Request turning(String mode) {
    return python("import time; time.sleep(0.3); print('HOSTILE" + mode + "')");
  }

  @ParameterizedTest
  @CsvSource({
    "l,a frame of 131072 bytes",
    "f,(past its limit|beyond its credit)",
    "e,beyond its credit",
    "u,which is not open",
    "o,an OPEN frame of the wrong size",
    "k,too many streams of its own"
  })
  void breakingTheProtocolLosesTheRun(String mode, String violation) {
    assertThat(
            Api.problem(Api.send(server.api.posting(turning(mode))), 502, "vm_lost")
                .get("detail")
                .asText())
        .containsPattern(violation);
  }

  @Test
  void silenceEndsAtTheDeadline() {
    server.api.run(turning("s").limit("timeout_ms", 5000)).ended("timed_out");
  }

  @Test
  void usageCannotExceedTheTimeThatPassed() {
    Result result = server.api.run(turning("b")).exited(0);
    long passed =
        Duration.between(
                Instant.parse(result.text("created_at")), Instant.parse(result.text("ended_at")))
            .toMillis();
    assertThat(result.usage("cpu_ms"))
        .isEqualTo(result.usage("wall_ms"))
        .isLessThanOrEqualTo(passed);
  }

  @ParameterizedTest
  @ValueSource(strings = {"l", "u"})
  void breakingTheProtocolEndsTheSandbox(String mode) {
    Box box = Box.make(server.api, "");
    Api.problem(Api.send(box.starting("echo HOSTILE" + mode, "")), 410, "sandbox_dead");
    assertThat(box.info().get("notice").asText()).isEqualTo("its guest broke the protocol");
  }

  @Test
  void aSilentSandboxCannotOutliveItsTime() throws IOException {
    Box box = Box.make(server.api, "");
    var call = Api.sendLater(box.starting("echo HOSTILEs", ""));
    Waits.sleep(Duration.ofSeconds(1));
    box.ask("POST", "'ttl_ms': 1000");
    Api.problem(call.join(), 410, "sandbox_dead");
  }
}
