package dev.portfire.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs the README's examples as they stand, but for the port. */
@Tag("emulated")
class ReadmeTest extends SharedServer {
  private static final Pattern EXAMPLE =
      Pattern.compile("```sh\n([^`]*(?:curl) [^`]*)```\n\n```json\n([^`]*)```");

  @Test
  void curlAndGrpcurlAnswerAsShown() throws IOException {
    List<MatchResult> examples =
        EXAMPLE.matcher(Files.readString(Path.of("README.md"))).results().toList();
    assertThat(examples.stream().map(example -> example.group(1).contains("grpcurl")))
        .containsExactly(false, true);
    String script = "";
    for (MatchResult example : examples) {
      // Later examples use the variables that earlier ones set.
      script =
          script.lines().filter(line -> line.startsWith("KEY=")).collect(joining("\n", "", "\n"))
              + example.group(1);
      JsonNode reply =
          Api.parse(
              Shell.run(
                      Map.of(),
                      "",
                      "bash",
                      "-ec",
                      script
                          .replace("127.0.0.1:7411", api.url().substring("http://".length()))
                          .replace("~/.local/state/portfire", server.home))
                  .succeeded());
      Api.parse(example.group(2))
          .forEachEntry((field, shown) -> assertThat(reply.get(field)).as(field).isEqualTo(shown));
    }
  }
}
