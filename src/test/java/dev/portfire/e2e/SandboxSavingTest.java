package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Pause, resume and fork. */
@Tag("vm")
@Tag("forwarded")
class SandboxSavingTest extends Sandboxed {
  private static void hasTheRightTime(Box box) {
    long before = Long.parseLong(Host.sh("date +%s"));
    long seen = Long.parseLong(box.sh("date +%s"));
    assertThat(seen).isBetween(before - 1, Long.parseLong(Host.sh("date +%s")) + 1);
  }

  @Test
  void memoryProcessesAndFilesComeBackAndTimeStandsStill() throws IOException {
    Box box = box("");
    box.sh("echo disk >note; echo shared >/dev/shm/note");
    int pid = box.remember("memory");
    List<Server.Vmm> vms = server.keptVms();
    Instant due = Instant.parse(box.info().get("expires_at").asText());
    var waiting =
        CompletableFuture.supplyAsync(() -> Api.send(box.starting("touch begun; sleep 9999", "")));
    box.sh("until test -e begun; do sleep 0.2; done");
    try (Api.Events events = box.follow(pid, -1)) {
      box.pause();
      assertThat(events.last().get("code").asText()).isEqualTo("interrupted");
    }
    assertThat(waiting.join().body())
        .as("a retry would start it twice")
        .contains("\"interrupted\"", "can be followed again");
    assertThat(server.remainsOf(vms)).isEmpty();
    assertThat(Instant.parse(box.info().get("expires_at").asText()))
        .isAfter(Instant.now().plus(Duration.ofDays(29)));
    for (String call :
        List.of(
            "POST /pause",
            "POST /fork",
            "POST /snapshots",
            "GET /processes",
            "GET /usage",
            "GET /files?path=note")) {
      Api.problem(box.call(call, ""), 409, "sandbox_paused");
    }
    Waits.sleep(Duration.ofSeconds(3));

    JsonNode resumed = box.resume();
    assertThat(resumed.get("start").asText()).isEqualTo("restored");
    assertThat(Instant.parse(resumed.get("expires_at").asText())).isAfter(due.plusSeconds(3));
    assertThat(List.of(box.recall(pid), box.sh("cat note /dev/shm/note")))
        .containsExactly("memory", "disk\nshared");
    hasTheRightTime(box);

    box.sh("echo again >>note");
    box.ask("POST /pause", "'memory': false");
    assertThat(box.resume().get("notice").asText()).contains("without its processes");
    assertThat(box.sh("cat note; ls /dev/shm")).isEqualTo("disk\nagain");
  }

  @Test
  void forksAreIndependentWithFreshRandomnessAndTheRightTime() throws IOException {
    Box original = box("'metadata': {'a': 'b'}");
    original.write("note", "shared ");
    int pid = original.background("while read; do head -c 9 /dev/urandom | base64; done");
    Api.problem(original.call("POST /fork", "'count': 21"), 400, "invalid_request");
    List<Box> all = new ArrayList<>();
    try (Api.Events events = original.follow(pid, 0)) {
      all.addAll(original.fork(3));
      original.type(pid, "\n", false);
      assertThat(events.next().get("type").asText()).as("its follower goes on").isEqualTo("stdout");
    }
    all.add(original);
    all.forEach(box -> box.sh("echo " + box.id() + " >>note"));
    assertThat(all.stream().map(box -> box.recall(pid))).doesNotHaveDuplicates();
    original.ask("DELETE", "");
    for (Box copy : all.subList(0, 3)) {
      assertThat(copy.read("note")).isEqualTo("shared " + copy.id() + "\n");
      assertThat(copy.info().at("/metadata/a").asText()).isEqualTo("b");
      hasTheRightTime(copy);
    }
  }

  @Test
  void aFailedPauseLeavesItRunning() {
    Box box = box("");
    int pid = box.remember("still here");
    String lockers = Host.sh("ls " + server.home + "/lockers");
    // The disk is saved last, when the VM has been stopped and its memory written.
    String disk =
        Host.sh("echo " + server.home + "/vms/" + server.keptVms().getFirst().id() + ".*/disk");
    Host.sh("mv " + disk + " " + disk + ".away");
    assertThat(
            Api.problem(box.call("POST /pause", ""), 503, "vm_unavailable").get("detail").asText())
        .contains("still running");
    assertThat(box.recall(pid)).isEqualTo("still here");
    assertThat(Host.sh("ls " + server.home + "/lockers")).isEqualTo(lockers);
    Host.sh("mv " + disk + ".away " + disk);
    box.pause();
    box.resume();
    assertThat(box.recall(pid)).isEqualTo("still here");
  }

  @Test
  void memoryThatCannotBeLoadedIsGivenUpOnlyIfAnotherVmmSavedIt() {
    Box box = box("");
    box.write("note", "files");
    box.pause();
    String locker = Host.sh("dirname $(ls -t " + server.home + "/lockers/*/memory | head -n 1)");
    Host.sh(
        "printf damage | dd of=" + locker + "/memory bs=1 seek=999999 conv=notrunc status=none");
    assertThat(
            Api.problem(box.call("POST /resume", ""), 503, "vm_unavailable").get("detail").asText())
        .contains("memory is damaged", "memory: false");
    assertThat(box.state()).isEqualTo("paused requested");

    Host.sh("echo an earlier release >" + locker + "/vmm");
    assertThat(box.resume().get("notice").asText()).contains("another version of the VMM");
    assertThat(box.read("note")).isEqualTo("files");
    Host.sh("test ! -e " + locker);
  }

  @Test
  void aResumedOneCanFillItsMemoryAndBeSaved() {
    Box box = box("");
    box.pause();
    box.resume();
    box.sh("head -c 100M /dev/zero >/dev/shm/ballast");
    box.exec(Box.python("held = b'x' * (130 << 20)"), "").exited(0);
    box.pause();
    box.resume();
    assertThat(box.sh("stat -c %s /dev/shm/ballast")).isEqualTo(String.valueOf(100 << 20));
  }

  @Test
  void aFullDiskCanBeEmptiedAfterABoot() {
    Box box = box("'limits': {'disk_mib': 64}");
    box.exec(
            "cat /dev/zero >large; sync; cat /dev/zero >>large; while mkdir d$((i++)); do :; done",
            "")
        .exited(0);
    box.ask("POST /pause", "'memory': false");
    box.resume();
    assertThat(box.sh("rm large; echo room >note; cat note")).isEqualTo("room");
  }
}
