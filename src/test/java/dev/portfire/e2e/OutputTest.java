package dev.portfire.e2e;

import static dev.portfire.e2e.Api.bash;
import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
class OutputTest extends SharedServer {
  private static final String WIDE_TEXT = "print('é€😀' * 300000)";

  @Test
  void theMainJob() {
    server.awaitIdle();
    Result result =
        Result.of(
                Api.send(
                    api.posting("{\"code\": \"print(6*7)\", \"metadata\": {\"a\": \"<b>\\n\"}}")))
            .exited(0)
            .hit();
    assertThat(result.stdout()).isEqualTo("42\n");
    assertThat(result.text("id")).matches("[a-z0-9]{20}");
    assertThat(result.text("isolation")).isEqualTo(Host.ISOLATION);
    assertThat(result.text("start")).isEqualTo("warm");
    assertThat(result.json().at("/metadata/a").asText()).isEqualTo("<b>\n");
    assertThat(result.json().has("stdout_base64")).isFalse();
    assertThat(result.usage("peak_memory_bytes")).isBetween(1L << 20, 64L << 20);
  }

  @Test
  void charactersSurviveFrameBoundaries() {
    Result result = api.run(python(WIDE_TEXT).limit("output_bytes", 4_194_304)).exited(0).hit();
    assertThat(result.stdout().equals("é€😀".repeat(300_000) + "\n")).isTrue();
  }

  @Test
  void theLimitCutsBetweenCharacters() {
    Result result =
        api.run(python(WIDE_TEXT).limit("output_bytes", 1003)).exited(0).hit("output_bytes");
    assertThat(result.stdout()).isEqualTo("é€😀".repeat(111) + "é");
    assertThat(result.text("stdout_truncated") + result.text("stderr_truncated"))
        .isEqualTo("truefalse");
    assertThat(result.json().has("stdout_base64")).isFalse();
  }

  @Test
  void outputOfExactlyTheLimitIsWhole() {
    assertThat(api.run(python("print('abc')").limit("output_bytes", 4)).exited(0).hit().stdout())
        .isEqualTo("abc\n");
  }

  @Test
  void bytesThatAreNotText() {
    Result result = api.run(python("import os; os.write(2, b'\\xff\\xfe\\x00')")).exited(0);
    assertThat(result.text("stderr_base64")).isEqualTo("//4A");
    assertThat(result.stderr()).isEqualTo("\uFFFD\uFFFD\0");
  }

  @Test
  void theTailOfLongOutputIsKept() {
    assertThat(api.output(bash("seq 100000"))).hasSize(588_895).endsWith("\n100000\n");
  }

  @Test
  void aFloodIsDroppedInTheGuest() {
    long before = server.residentMib();
    Result result =
        api.run(bash("yes").limit("timeout_ms", Host.IS_LAB ? 15_000 : 3000))
            .ended("timed_out")
            .hit("timeout_ms", "output_bytes");
    assertThat(result.stdout().equals("y\n".repeat(1 << 19))).isTrue();
    assertThat(server.residentMib()).isLessThan(before + 48);
  }

  @Test
  void outputBeforeATimeoutIsKept() {
    Result result =
        api.run(
                python("print('a', flush=True)\nwhile True: pass")
                    .limit("timeout_ms", Host.IS_LAB ? 10_000 : 2000))
            .ended("timed_out");
    assertThat(result.stdout()).isEqualTo("a\n");
  }

  @Test
  void theStreamsStayApart() {
    Result result =
        api.run(python("import sys; print('out'); print('err', file=sys.stderr); sys.exit(3)"))
            .exited(3);
    assertThat(List.of(result.stdout(), result.stderr())).containsExactly("out\n", "err\n");
  }

  @Test
  void withoutStdinItIsEmpty() {
    assertThat(api.output(python("import sys; print(repr(sys.stdin.read()))"))).isEqualTo("''\n");
  }

  @Test
  void stdinNeedNotBeRead() {
    assertThat(api.output(python("print(1)").with("stdin", "x".repeat(1 << 20)))).isEqualTo("1\n");
  }

  @Test
  void largeBinaryStdinComesBackWhole() {
    byte[] data = new byte[900_000];
    new Random(1).nextBytes(data);
    Result result =
        api.run(Api.request().with("command", List.of("cat")).with("stdin_base64", data)).exited(0);
    assertThat(Base64.getDecoder().decode(result.text("stdout_base64"))).isEqualTo(data);
  }

  @Test
  void aBackgroundChildDoesNotHoldTheRun() {
    assertThat(api.output(bash("sleep 600 & echo done"))).isEqualTo("done\n");
  }

  @Test
  void signalsAreNotMistakenForLimits() {
    api.run(python("import sys; sys.exit(137)")).exited(137).hit();
    api.run(python("import sys; sys.exit(124)")).exited(124).hit();
    assertThat(
            api.run(python("import os; os.kill(os.getpid(), 9)"))
                .ended("signalled")
                .hit()
                .text("signal"))
        .isEqualTo("9");
    assertThat(
            api.run(python("import ctypes; ctypes.string_at(0)")).ended("signalled").text("signal"))
        .isEqualTo("11");
  }

  @Test
  void argumentsAndVariablesStayText() {
    List<String> words = List.of("a b", "$(id)", "", "-c", "é\n'\"");
    assertThat(
            api.output(
                bash("printf '[%s]' \"$@\" \"$X\"")
                    .with("args", words)
                    .with("env", Map.of("X", "`id`;=é"))))
        .isEqualTo("[a b][$(id)][][-c][é\n'\"][`id`;=é]");
  }

  @Test
  void aMissingCommandIsAResult() {
    assertThat(
            api.run(Api.request().with("command", List.of("no-such-thing"))).exited(127).stderr())
        .contains("no-such-thing");
  }

  @Test
  void sourceAsWindowsSavesIt() {
    assertThat(
            api.output(
                bash("\uFEFFif true; then\r\n\r\n  echo é\r\nfi\r\n").with("language", "Bash")))
        .isEqualTo("é\n");
    assertThat(
            api.output(
                python("\uFEFFif True:\r\n\r\n  print('''é\r\n''')\r\n")
                    .with("language", "PYTHON")))
        .isEqualTo("é\n\n");
    assertThat(
            api.output(
                Api.request()
                    .with(
                        "code_base64", "\uFEFFprint('é')\r\n".getBytes(StandardCharsets.UTF_16LE))))
        .isEqualTo("é\n");
  }
}
