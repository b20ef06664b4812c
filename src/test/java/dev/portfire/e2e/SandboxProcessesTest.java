package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Waits;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
@Tag("forwarded")
class SandboxProcessesTest extends Sandboxed {
  private static String ending(Api.Events events) throws IOException {
    JsonNode result = events.last().required("result");
    return result.get("status").asText()
        + " "
        + result.get("exit_code")
        + " "
        + result.get("signal");
  }

  @Test
  void eachHasItsOwnDirectoryVariablesAndInput() {
    Box box = box("'env': {'A': 'sandbox', 'B': 'sandbox'}");
    Result result =
        box.exec(
                "echo $A $B $PWD $(cat); printf '\\xff' >&2; exit 3",
                "'env': {'B': 'own'}, 'cwd': '/tmp', 'stdin': 'in'")
            .exited(3);
    assertThat(List.of(result.stdout(), result.text("stderr_base64")))
        .containsExactly("sandbox own /tmp in\n", "/w==");
    assertThat(
            new Result(box.ask("POST /processes", "'command': ['no-such']")).exited(127).stderr())
        .contains("no-such");
    assertThat(box.exec("echo a\r\necho b\r\n", "").stdout()).isEqualTo("a\nb\n");
    for (String field : List.of("cwd", "user")) {
      assertThat(
              Api.problem(
                      Api.send(box.starting("true", "'" + field + "': 'nowhere'")),
                      400,
                      "invalid_request")
                  .get("field")
                  .asText())
          .isEqualTo(field);
    }
    Api.problem(Api.send(box.starting("true", "'user': 'root'")), 403, "forbidden");
    Api.problem(box.call("GET /processes/99999/output", ""), 404, "not_found");
  }

  @Test
  void manyRunAtOnceAndTakeSignals() throws IOException {
    Box box = box("");
    List<Integer> pids =
        IntStream.range(0, 10)
            .mapToObj(index -> box.background("read line; echo " + index + " $line; sleep 9999"))
            .toList();
    assertThat(
            box.ask("GET /processes", "")
                .get("processes")
                .valueStream()
                .filter(process -> process.get("running").asBoolean()))
        .hasSize(10);
    for (int index : List.of(9, 2)) {
      try (Api.Events events = box.follow(pids.get(index), 0)) {
        box.type(pids.get(index), "hello\n", false);
        events.expect(index + " hello\n");
        box.tell("POST /processes/" + pids.get(index) + "/signal", "'signal': " + index);
        assertThat(ending(events)).isEqualTo("signalled null " + index);
      }
    }
    Api.problem(
        Api.send(
            client
                .to(box.path() + "/processes/" + pids.get(9) + "/stdin")
                .POST(BodyPublishers.ofString("late"))),
        409,
        "stdin_closed");
    box.exec("sleep 9999 >/dev/null 2>&1 & echo $! >orphan", "").exited(0);
    box.sh("kill -0 $(<orphan)");
  }

  @Test
  void aLimitEndsTheProcessAndNotTheSandbox() {
    Box box =
        box("'limits': {'memory_mib': %d, 'processes': 20}".formatted(Host.IS_GVISOR ? 160 : 64));
    int bystander = box.remember("unharmed");
    box.exec("setsid sleep 9999 & sleep 9999", "'timeout_ms': 2000")
        .ended("timed_out")
        .hit("timeout_ms");
    assertThat(box.sh("grep -ls '^sleep$' /proc/[0-9]*/comm || true")).isEmpty();
    box.exec(Box.python("held = b'x' * (200 << 20)"), "").ended("out_of_memory").hit("memory_mib");
    Result loud =
        box.exec("head -c 3000000 /dev/zero; echo done >&2", "'output_bytes': 100")
            .exited(0)
            .hit("output_bytes");
    assertThat(List.of(loud.stdout().length(), loud.stderr())).containsExactly(100, "done\n");
    box.exec(Box.python("import os, time\nwhile os.fork(): pass\ntime.sleep(3)"), "")
        .exited(1)
        .hit("processes");
    assertThat(box.recall(bystander)).isEqualTo("unharmed");
    assertThat(box.ask("GET /usage", "").get("cpu_ms").asLong()).isPositive();
  }

  @Test
  void aTerminalIsRealAndCanBeResized() throws IOException {
    Box box = box("");
    try (Api.Events events =
        client.stream(
            box.starting(
                "stty -echo size; read; stty size %s; exec cat"
                    .formatted(Host.IS_GVISOR ? "" : "</dev/tty"),
                "'pty': {'columns': 100, 'rows': 30}"))) {
      int pid = events.next().get("pid").asInt();
      events.expect("30 100\r\n");
      box.tell("POST /processes/" + pid + "/resize", "'columns': 50, 'rows': 10");
      box.type(pid, "\rtyped\r", false);
      events.expect("10 50\r\ntyped\r\n");
      if (Host.IS_GVISOR) { // whose terminals send no signals before March 2023
        box.tell("POST /processes/" + pid + "/signal", "'signal': 2");
      } else {
        box.type(pid, "\003", false);
      }
      assertThat(ending(events)).isEqualTo("signalled null 2");
    }
  }

  @Test
  void aClientThatReconnectsMissesNothingOrIsToldOfTheGap() throws IOException {
    Box box = box("");
    int pid = box.background("seq 30000");
    var seen = new ByteArrayOutputStream();
    for (String type = ""; !type.equals("result"); ) {
      try (Api.Events events = box.follow(pid, seen.size())) {
        JsonNode event = events.next();
        type = event.get("type").asText();
        if (type.equals("stdout")) {
          assertThat(event.get("offset").asInt()).isEqualTo(seen.size());
          byte[] data = event.get("data_base64").binaryValue();
          seen.write(data, 0, Math.min(data.length, 20_001));
        }
      }
    }
    assertThat(seen.toString(UTF_8))
        .isEqualTo(
            IntStream.rangeClosed(1, 30_000).mapToObj(number -> number + "\n").collect(joining()));
    Api.problem(
        box.call("GET /processes/" + pid + "/output?stdout_offset=999999", ""),
        400,
        "invalid_request");

    int flood = box.background("head -c 5000000 /dev/zero; touch done");
    box.sh("until test -e done; do sleep 0.2; done");
    try (Api.Events events = box.follow(flood, 10)) {
      JsonNode gap = events.next();
      assertThat(gap.get("type").asText() + " " + gap.get("offset")).isEqualTo("gap 10");
      long at = 10 + gap.get("bytes").asLong();
      for (JsonNode event = events.next(); event.has("data_base64"); event = events.next()) {
        assertThat(event.get("offset").asLong()).isEqualTo(at);
        at += event.get("data_base64").binaryValue().length;
      }
      assertThat(at).isEqualTo(5_000_000);
    }
  }

  @Test
  void aSlowReaderSlowsOnlyItsOwnStream() throws IOException {
    Box box = box("");
    long size = 48 << 20;
    try (Api.Events slow =
        Box.started(
            client.stream(
                box.starting(
                    "head -c " + size + " /dev/zero; touch done", "'background': true")))) {
      Waits.sleep(Duration.ofSeconds(6));
      assertThat(box.sh("ls; seq 100000 | tail -n 1"))
          .as("the writer waits, and others do not")
          .isEqualTo("100000");
      long total = 0;
      for (JsonNode event = slow.next(); event.has("data_base64"); event = slow.next()) {
        total += event.get("data_base64").binaryValue().length;
      }
      assertThat(total).isEqualTo(size);
    }
  }

  @Test
  @Tag("vm-only")
  void rootNeedsAGrantAndTheHostsLimitsHoldAgainstIt() {
    grant(", 'root': true");
    Box box = box("'root': true, 'limits': {'disk_mib': 64}");
    String root = "'user': 'root'";
    box.exec("echo mine >/etc/motd && rm /usr/bin/yes && id -u", root).exited(0);
    assertThat(box.sh("cat /etc/motd; ! touch /etc/other 2>/dev/null")).isEqualTo("mine");
    assertThat(box.exec("pwd", "'user': 'nobody'").exited(0).stdout()).isEqualTo("/\n");
    assertThat(box("").sh("ls /usr/bin/yes")).isEqualTo("/usr/bin/yes");
    assertThat(
            box.exec(
                    "exec 2>/dev/null; for d in vda vde vdb; do dd if=/dev/zero of=/dev/$d bs=4k"
                        + " seek=20000 count=1 oflag=direct conv=notrunc || echo $d; done",
                    root)
                .stdout())
        .as("refused")
        .startsWith("vda\nvde\n");
    // Firecracker drops a write past a drive's end, and does not tell the guest.
    assertThat(
            server.keptVms().stream()
                .map(vm -> Host.sh("stat -c %s " + server.home + "/vms/" + vm.id() + "*/disk")))
        .containsExactlyInAnyOrder(Long.toString(64L << 20), Long.toString(4096L << 20));
    grant("");
    Api.problem(Api.send(box.starting("true", root)), 403, "forbidden");
  }

  @Test
  void theUsersOwnCommandsAreFound() {
    assertThat(
            box("")
                .sh(
"""
python3 -m venv --without-pip env; python3 -c 'import ensurepip'
mkdir -p .local/bin; ln -s ~/env/bin/python .local/bin/own
own -c 'print(1)'; bash -lc "own -c 'print(2)'"
"""))
        .isEqualTo("1\n2");
  }
}
