package dev.portfire.cli;

import dev.portfire.daemon.Settings;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "replay",
    header =
        "Runs a stored run again, on the same version of its template, and shows what differs.",
    description =
        "It exits with 1 if anything does. The program really runs, with its network and its"
            + " tools.")
final class ReplayCommand implements Callable<Integer> {
  @Parameters(paramLabel = "ID")
  String id = "";

  @Option(names = "--json", description = "Prints the differences and the new result as JSON.")
  boolean json;

  @Override
  public Integer call() throws IOException, InterruptedException {
    Service service = Service.find(Settings.ofProcess());
    Workshop api = Workshop.of(service);
    Map<String, Object> request = api.call("GetStoredRequest", Map.of("id", id));
    Map<String, Object> first = api.call("GetRun", Map.of("id", id));
    if (first.get("template_digest") == null) {
      throw new SetupException(
          "that run is " + first.get("status") + ", and has no result to compare with");
    }
    if (request.get("deterministic") == null) {
      Main.say(
          "it did not ask to be deterministic, so its clock and its random numbers may differ");
    }
    if (Boolean.TRUE.equals(request.get("stdin_open"))) {
      Main.say("whatever was streamed to its stdin was not stored, and is left out");
    }
    request.keySet().removeAll(List.of("async", "store"));
    request.put(
        "template",
        String.valueOf(first.get("template")).split("[:@]", 2)[0]
            + "@"
            + first.get("template_digest"));
    Map<String, Object> second = service.run(request, new Terminal(Optional.empty(), true));
    List<String> differences = Differences.between(first, second);
    if (json) {
      System.out.println(Trees.line(Map.of("differences", differences, "result", second)));
    } else {
      System.out.println(differences.isEmpty() ? "no difference" : String.join("\n", differences));
    }
    return Math.max(Output.finish(), differences.isEmpty() ? 0 : 1);
  }
}
