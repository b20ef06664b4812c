package dev.portfire.e2e;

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
import org.junit.jupiter.api.io.TempDir;

/** That the benchmark works, and that runs leak nothing countable. Its timings are not judged. */
@Tag("long")
class SoakTest {
  @Test
  void descriptorsAndThreadsStayFlat(@TempDir Path directory) throws IOException {
    String report =
        Shell.run(
                Map.of(),
                "",
                Host.launcher(),
                "bench",
                "--samples",
                "3",
                "--soak",
                "200",
                "--sandboxes",
                "6",
                "--file",
                "64",
                "--load",
                "3",
                "--scale",
                "1",
                "--report",
                directory + "/report")
            .succeeded();
    assertThat(report)
        .contains(
            "x the host's python3",
            "x faster than a cold boot",
            "ms over the API call",
            "% of the bare channel",
            "a download of 1024 MiB",
            "x a warm run",
            "x the VMM's own",
            "a file of 64 MiB",
            "at 6");
    JsonNode saved = Api.parse(Files.readString(directory.resolve("report.json")));
    assertThat(saved.get("latencies").findValuesAsText("id"))
        .contains("bare", "floor", "warm", "empty", "scheduled", "scale_1", "scale_10");
    assertThat(saved.get("load")).hasSize(5).allMatch(rate -> rate.get("failed").asInt() == 0);
    assertThat(saved.get("targets"))
        .filteredOn(target -> target.get("id").asText().equals("burst_unanswered"))
        .singleElement()
        .matches(target -> target.get("met").asBoolean());
    assertThat(Files.readString(directory.resolve("report.svg")))
        .contains("<svg", "warm pool, request to reply");
    List<MatchResult> rows =
        Pattern.compile("(?m)^\\d+ runs +\\d+ +(\\d+) +(\\d+)$").matcher(report).results().toList();
    assertThat(rows).hasSize(5);
    for (int column : List.of(1, 2)) {
      assertThat(Integer.parseInt(rows.getLast().group(column)))
          .as(report)
          .isLessThan(Integer.parseInt(rows.get(1).group(column)) + 10);
    }
  }
}
