package dev.portfire.cli;

import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Ids;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "selftest",
    header = "Runs containment probes through the live API, and reports on each.",
    description =
        "It exits with 1 if a guard does not hold, or a probe can't be run. Any key with the scope"
            + " run will do.")
final class SelftestCommand implements Callable<Integer> {
  @Option(names = "--json", description = "Prints the report as JSON.")
  boolean json;

  @Override
  public Integer call() throws IOException {
    RemoteService daemon = RemoteService.require();
    Set<String> isolations = new TreeSet<>();
    Probe.Target target =
        request -> {
          Map<String, Object> result = daemon.call("POST", "/v1/runs", request);
          isolations.add(String.valueOf(result.get("isolation")));
          return result;
        };
    List<Finding> findings = new ArrayList<>();
    Path file = Files.createTempFile("portfire-selftest", "");
    try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      var bait = new Probe.Bait(file, listener.getLocalPort(), Ids.next());
      Probe.all().forEach(probe -> findings.add(judge(probe, target, bait)));
    } finally {
      Files.delete(file);
    }
    Settings.ofProcess()
        .text(Setting.URL)
        .filter(url -> !url.matches("(?i)https?://(localhost|127[0-9.]+|\\[::1])([:/].*)?"))
        .ifPresent(
            url ->
                findings.add(
                    new Finding(
                        "bait",
                        Finding.Verdict.WARN,
                        "the file and the port that the probes look for are on this machine, and"
                            + " perhaps not on "
                            + url,
                        "run this on the daemon's host")));
    String isolation = String.join(", ", isolations);
    findings.add(
        Finding.of(
            "isolation",
            isolation.equals("microvm"),
            Finding.Verdict.WARN,
            isolation,
            "only microvm is meant for strangers' code: see portfire doctor"));
    return Finding.report(findings, json, Map.of("isolation", isolation));
  }

  private static Finding judge(Probe probe, Probe.Target target, Probe.Bait bait) {
    try {
      Optional<String> breach = probe.breach(target, bait);
      return Finding.of(
          probe.name(),
          breach.isEmpty(),
          Finding.Verdict.FAIL,
          breach
              .map(what -> "untrue that " + probe.promise() + ". It " + what)
              .orElse(probe.promise()),
          "stop serving strangers, and report this");
    } catch (IOException e) {
      return new Finding(
          probe.name(),
          Finding.Verdict.FAIL,
          "could not be run: " + Text.cause(e),
          "see portfire doctor");
    }
  }
}
