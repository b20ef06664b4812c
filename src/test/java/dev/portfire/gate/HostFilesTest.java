package dev.portfire.gate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostFilesTest {
  @TempDir Path host;
  private HostFiles files;

  @BeforeEach
  void share() throws IOException {
    for (String name :
        List.of(
            "shared/in/a.txt",
            "private/a.txt",
            "shared-not/a.txt",
            "shared/.git/a.txt",
            "shared/a.pem")) {
      Files.createDirectories(host.resolve(name).getParent());
      Files.writeString(host.resolve(name), name.startsWith("shared/in") ? "open" : "hidden");
    }
    Files.writeString(host.resolve("shared/large.txt"), "x".repeat(11));
    Files.write(host.resolve("shared/binary.TXT"), new byte[] {-1});
    Files.createSymbolicLink(host.resolve("shared/link"), host.resolve("private"));
    Files.createSymbolicLink(host.resolve("shared/link.txt"), host.resolve("private/a.txt"));
    new ProcessBuilder("mkfifo", host + "/shared/pipe.txt").start().onExit().join();
    files = new HostFiles(List.of(host.resolve("shared")), List.of("txt"), 10);
  }

  @Test
  void textAndBytesAreRead() throws Denied {
    assertThat(files.read(host + "//shared/in/a.txt").get("content").asText()).isEqualTo("open");
    assertThat(files.read(host + "/shared/binary.TXT").get("content_base64").asText())
        .isEqualTo("/w==");
  }

  @ParameterizedTest
  @CsvSource({
    "shared/../private/a.txt,dot",
    "shared-not/a.txt,none of the shared",
    "shared,none of the shared",
    "shared/.git/a.txt,dot",
    "shared/a.pem,type",
    "shared/large.txt,over 10 bytes",
    "shared/link/a.txt,link",
    "shared/link.txt,link",
    "shared/pipe.txt,no plain file",
    "shared/none.txt,no such file"
  })
  void allElseIsDenied(String path, String reason) {
    assertThatThrownBy(() -> files.read(host + "/" + path))
        .isInstanceOf(Denied.class)
        .hasMessageContaining(reason);
  }

  @Test
  void swappingADirectoryForALinkGainsNothing() throws IOException {
    Set<String> seen = new HashSet<>();
    Future<Integer> swapper =
        Waits.start(
            () -> {
              for (int round = 0; round < 20_000; round++) {
                for (String name : List.of("in", "link")) {
                  Files.move(
                      host.resolve("shared/" + name),
                      host.resolve("shared/swapped"),
                      StandardCopyOption.ATOMIC_MOVE);
                  Files.move(
                      host.resolve("shared/swapped"),
                      host.resolve("shared/" + name),
                      StandardCopyOption.ATOMIC_MOVE);
                }
              }
              return 0;
            });
    while (!swapper.isDone()) {
      try {
        seen.add(files.read(host + "/shared/swapped/a.txt").get("content").asText());
      } catch (Denied denied) {
        seen.add("denied");
      }
    }
    Waits.get(swapper, Duration.ZERO, "swapping");
    assertThat(seen).contains("denied").doesNotContain("hidden");
  }
}
