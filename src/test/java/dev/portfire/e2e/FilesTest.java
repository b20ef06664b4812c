package dev.portfire.e2e;

import static dev.portfire.e2e.Api.bash;
import static dev.portfire.e2e.Api.python;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
class FilesTest extends SharedServer {
  @Test
  void namesAndBytesComeBackTheSame() {
    String everyByte = IntStream.range(0, 256).mapToObj(Character::toString).collect(joining());
    Result result =
        api.run(
                python("print(open('données/名前 1.csv').read())")
                    .with(
                        "files",
                        List.of(
                            Map.of(
                                "path", "bytes", "content_base64", everyByte.getBytes(ISO_8859_1))))
                    .file("données/名前 1.csv", "a,b")
                    .file("./empty", "")
                    .collect("données/*", "bytes", "empty"))
            .exited(0);
    assertThat(result.stdout()).isEqualTo("a,b\n");
    assertThat(result.files())
        .isEqualTo(Map.of("données/名前 1.csv", "a,b", "bytes", everyByte, "empty", ""));
  }

  @Test
  void anUploadCanBeTheCommand() {
    assertThat(
            api.output(
                Api.request()
                    .with("command", List.of("./bin/tool", "a"))
                    .with("args", List.of("b"))
                    .with(
                        "files",
                        List.of(
                            Map.of(
                                "path",
                                "bin/tool",
                                "content",
                                "#!/bin/sh\necho $@; rm -r bin",
                                "executable",
                                true)))))
        .isEqualTo("a b\n");
  }

  @Test
  void onlyPlainFilesAreCollected() {
    Result result =
        api.run(
                bash("""
                mkdir -p out/deep out/locked; cd out; echo a >deep/a; echo b >secret; echo c >$'\\xff'; chmod 0 secret locked
                mkfifo fifo; ln -s /dev/zero zero; ln -s /etc/passwd passwd; ln -s / root; ln -s loop loop
                """)
                    .collect("out/**"))
            .exited(0);
    assertThat(result.files()).isEqualTo(Map.of("out/deep/a", "a\n"));
    assertThat(result.omitted())
        .isEqualTo(
            Map.of(
                "out/fifo",
                "not_a_file",
                "out/zero",
                "not_a_file",
                "out/passwd",
                "not_a_file",
                "out/root",
                "not_a_file",
                "out/loop",
                "not_a_file",
                "out/secret",
                "unreadable",
                "out/locked/",
                "unreadable",
                "out/\uFFFD",
                "bad_name"));
    assertThat(result.text("files_truncated")).isEqualTo("false");
  }

  @Test
  void onlyWhatAPatternCouldReachIsNamedAsOmitted() {
    assertThat(
            api.run(
                    bash("mkdir -m 0 secret; ln -s /tmp link; mkfifo fifo")
                        .collect("link/**", "o?t"))
                .omitted())
        .isEqualTo(Map.of("link", "not_a_file"));
  }

  @Test
  void theTotalIsCapped() {
    Result result =
        api.run(bash("truncate -s 1T huge; echo a >small").collect("huge", "small")).exited(0);
    assertThat(result.files()).containsOnlyKeys("small");
    assertThat(result.omitted()).isEqualTo(Map.of("huge", "over_cap"));
    assertThat(result.text("files_truncated")).isEqualTo("true");
  }

  @Test
  void filesAreCollectedAfterATimeout() {
    assertThat(
            api.run(
                    python("open('a', 'w').write('so far')\nwhile True: pass")
                        .limit("timeout_ms", 2000)
                        .collect("a", "absent"))
                .ended("timed_out")
                .files())
        .isEqualTo(Map.of("a", "so far"));
  }

  @Test
  void theMostFilesThatARequestMayHave() {
    Api.Request request =
        python("import glob; print(len(glob.glob('d*/*'))); open('d0/one-more', 'w')")
            .limit("cpu_percent", 100)
            .collect("d*/**");
    IntStream.range(0, 10_000).forEach(i -> request.file("d" + i % 10 + "/" + i, "x"));
    Result result = api.run(request).exited(0);
    assertThat(result.stdout()).isEqualTo("10000\n");
    assertThat(result.files()).hasSize(10_000);
    assertThat(result.text("files_truncated")).isEqualTo("true");
  }

  @Test
  void aLargeSourceRuns() {
    assertThat(api.output(python("#" + "x".repeat(2 << 20) + "\nprint(1)"))).isEqualTo("1\n");
    assertThat(
            api.output(
                python("#" + "x".repeat(250 << 10) + "\nprint(2)")
                    .with("args", List.of("y".repeat(100_000)))))
        .isEqualTo("2\n");
  }
}
