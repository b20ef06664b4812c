package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each file in examples/, and the OpenAPI document under a fuzzer. */
@Tag("emulated")
class ExamplesTest extends Sandboxed {
  private static final Map<String, String> RUNNERS =
      Map.of("sh", "sh", "py", "python3", "mts", "tsx");

  @TempDir Path directory;

  static Stream<String> examples() throws IOException {
    return Disk.list(Path.of("examples")).stream()
        .filter(Files::isRegularFile)
        .map(file -> file.getFileName().toString());
  }

  @ParameterizedTest
  @MethodSource("examples")
  void eachGivesTheAnswer(String file) {
    String runner = RUNNERS.get(file.substring(file.lastIndexOf('.') + 1));
    assertThat(new Clients(client, directory, Map.of()).run(runner + " " + file))
        .containsPattern("(?m)^42$|\"stdout\": ?\"42\\\\n\"");
  }
}
