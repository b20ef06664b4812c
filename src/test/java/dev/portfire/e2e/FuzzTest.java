package dev.portfire.e2e;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Digests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Both ends' decoders under coverage-guided fuzzing. {@code ./test fuzz} runs them far longer. */
@Tag("fuzz")
class FuzzTest {
  private static final String RUNS = requireNonNullElse(System.getenv("FUZZ_RUNS"), "100000");
  private static final String SEED = requireNonNullElse(System.getenv("FUZZ_SEED"), "1");

  @TempDir Path directory;

  /** The seeds are well-formed conversations, in hex. */
  private void fuzz(List<String> command, int leastCoverage, String... seeds) throws IOException {
    Path corpus = Files.createDirectory(directory.resolve("corpus"));
    for (String seed : seeds) {
      Files.write(corpus.resolve(Digests.of(seed)), HexFormat.of().parseHex(seed.replace(" ", "")));
    }
    Shell run =
        Shell.run(
            Map.of(),
            "",
            Stream.concat(
                    command.stream(),
                    Stream.of(
                        "-runs=" + RUNS,
                        "-seed=" + SEED,
                        "-max_len=512",
                        "-timeout=60",
                        "-artifact_prefix=target/",
                        corpus.toString()))
                .toArray(String[]::new));
    run.succeeded();
    Matcher done = Pattern.compile("DONE +cov: (\\d+).*").matcher(run.stderr());
    assertThat(done.find()).as(run.stderr()).isTrue();
    System.out.println(RUNS + " inputs: " + done.group());
    assertThat(Integer.parseInt(done.group(1))).isGreaterThan(leastCoverage);
  }

  @Test
  void theHostsUnderJazzer() throws IOException {
    fuzz(
        List.of(
            System.getProperty("java.home") + "/bin/java",
            "--enable-native-access=ALL-UNNAMED",
            "-XX:+EnableDynamicAgentLoading",
            "-cp",
            System.getProperty("java.class.path"),
            "com.code_intelligence.jazzer.Jazzer",
            "--target_class=dev.portfire.channel.FrameFuzzer",
            "--instrumentation_includes=dev.portfire.**",
            "--reproducer_path=target"),
        100,
        "00 00000028 00000001 06" + "00".repeat(40),
        "01 0000000b 00000001 03 0000000000000001 61 6200 00000004 00000001 06 00000000");
  }

  @Test
  void theAgentsUnderAddressSanitizer() throws IOException {
    String program = directory + "/fuzz";
    Host.sh(
        "clang -D_GNU_SOURCE -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all"
            + " -o "
            + program
            + " src/test/c/fuzz-agent.c rootfs/agent/{stream,wire,util}.c");
    fuzz(
        List.of("setarch", "-R", program),
        100,
        "fe 00000018 50465245 01" + "00".repeat(24),
        "ff 00000010 00000001 02 00000003 00000001 6100 00000001 6200",
        "ff 00000008 00000001 02 00000006 00000001 00000001 00000001 03 61 00000000 00000001 05",
        "ff 0000000c 00000003 02 00000007 0000000000000009 00000004 00000003 04 00000001");
  }
}
