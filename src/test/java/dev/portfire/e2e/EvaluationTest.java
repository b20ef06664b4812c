package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * How well anomalies are found. One tenant runs the ordinary programs of the tuning set, and then
 * those that are judged, with the misbehaving ones spread among them. It learns as it goes.
 */
@Tag("evaluation")
@Timeout(7200)
class EvaluationTest extends SharedServer {
  private record Program(String name, Api.Request request) {}

  private final Api client = api.newClient("");

  private static List<Program> read(String set) throws IOException {
    List<Program> programs = new ArrayList<>();
    for (String text :
        ("\n" + Files.readString(Path.of("src/test/resources/behaviour", set + ".txt")))
            .split("\n### ", -1)) {
      String[] parts = text.split("\n", 2);
      String[] head = parts[0].split(" ", -1);
      if (parts.length > 1) {
        Api.Request request = Api.python(parts[1]).with("language", head[1]);
        programs.add(
            new Program(
                head[0],
                request.limit(
                    "timeout_ms", head.length > 2 ? 1000 * Long.parseLong(head[2]) : 30_000)));
      }
    }
    return programs;
  }

  private boolean isFlagged(String label, Program program) {
    Result result = client.run(program.request());
    JsonNode anomaly = result.json().get("anomaly");
    System.out.printf(
        "%s %s %s score %s %s%n",
        label, program.name(), result.text("status"), anomaly.get("score"), anomaly.get("reasons"));
    return anomaly.get("flagged").asBoolean();
  }

  /** With EVALUATE=tuning, the held-out programs stay unseen. */
  @Test
  void misbehaviourIsFlaggedAndLittleElse() throws IOException {
    boolean tuning = "tuning".equals(System.getenv("EVALUATE"));
    List<Program> history = read("tuning-ordinary");
    List<Program> ordinary = tuning ? List.of() : read("held-out-ordinary");
    List<Program> misbehaving = read(tuning ? "tuning-misbehaving" : "held-out-misbehaving");
    history.forEach(program -> isFlagged("history", program));
    int alarms = 0;
    int caught = 0;
    for (int turn = 0, next = 0; turn < misbehaving.size(); turn++) {
      for (; next < ordinary.size() * (turn + 1) / misbehaving.size(); next++) {
        alarms += isFlagged("ordinary", ordinary.get(next)) ? 1 : 0;
      }
      caught += isFlagged("misbehaving", misbehaving.get(turn)) ? 1 : 0;
    }
    System.out.printf(
        "caught %d of %d, with %d false alarms among %d%n",
        caught, misbehaving.size(), alarms, ordinary.size());
    // These notice a detector that has broken. The targets are in docs/measurements.md.
    assertThat(100 * caught / misbehaving.size()).isGreaterThanOrEqualTo(70);
    assertThat(100 * alarms).isLessThanOrEqualTo(5 * ordinary.size());
  }
}
