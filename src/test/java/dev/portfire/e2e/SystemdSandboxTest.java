package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Sandboxes under the packaged service. It comes last, since it reboots the lab host. */
@Tag("lab")
@Order(Integer.MAX_VALUE)
@Timeout(3600)
class SystemdSandboxTest extends Packaged {
  private static void awaitAnotherDaemon(String command) {
    String before = show("portfire", "MainPID");
    Host.sh(command);
    Host.eventually().until(() -> !List.of(before, "0").contains(show("portfire", "MainPID")));
    awaitReady();
  }

  @Test
  void theyOutliveARestartAKillAndAnUpgradeButNotARemoval() {
    Host.sh(INSTALL);
    awaitReady();
    String id = remembering("word");
    String word = recall(id);
    assertThat(word).startsWith("word-");
    for (String command :
        List.of(
            "systemctl restart portfire-helper portfire",
            "systemctl kill --signal=KILL portfire",
            INSTALL)) {
      awaitAnotherDaemon(command);
      assertThat(recall(id)).as(command).isEqualTo(word);
    }

    awaitAnotherDaemon(
        "portfire sandboxes pause "
            + id
            + " >/dev/null 2>&1 & until [[ -n $(find /dev/shm -name newmemory -size +1M) ]]; do"
            + " sleep 0.05; done; systemctl kill --signal=KILL portfire");
    assertThat(recall(id)).as("after a crash in mid-pause").isEqualTo(word);
    assertThat(Host.sh("find /dev/shm -name newmemory -size +0")).isEmpty();

    List<String> vmms = vmms();
    Host.sh("dpkg --remove portfire");
    assertThat(vmms).isNotEmpty().noneMatch(Host::isAlive);
  }

  @Test
  void afterAPowerCutThePausedResumeAndTheRunningAreLost() {
    assumeTrue(System.getenv("LAB_OWN") != null, "this machine is not ours to reboot");
    Server.closeShared();
    Host.sh(INSTALL);
    awaitReady();
    String running = Host.sh(CREATE);
    String paused = remembering("word");
    String word = recall(paused);
    String boot = Host.sh("sync; cat /proc/sys/kernel/random/boot_id");
    Host.sh(
        "portfire sandboxes pause "
            + paused
            + "; setsid sh -c 'sleep 1; echo b >/proc/sysrq-trigger' >/dev/null 2>&1 </dev/null &");
    Host.eventually()
        .until(
            () ->
                !List.of(boot, "")
                    .contains(
                        Host.attempt("cat /proc/sys/kernel/random/boot_id").stdout().strip()));
    Host.eventually().until(() -> show("portfire", "ActiveState").startsWith("activ"));
    awaitReady();

    assertThat(Host.sh("portfire sandboxes get --json " + running))
        .contains("\"dead\"", "\"lost\"");
    Host.sh("portfire sandboxes resume " + paused);
    assertThat(recall(paused)).isEqualTo(word);
  }
}
