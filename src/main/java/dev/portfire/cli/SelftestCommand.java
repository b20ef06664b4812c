package dev.portfire.cli;

import dev.portfire.daemon.Doctor;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Finding;
import dev.portfire.model.Ids;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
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

  @Option(
      names = "--isolation",
      paramLabel = "LEVEL",
      description = "Probes that level, in place of the one that the key's runs get by default.")
  @Nullable String isolation;

  @Override
  public Integer call() throws IOException {
    RemoteService daemon = RemoteService.require();
    Set<String> isolations = new TreeSet<>();
    Probe.Target target =
        request -> {
          Map<String, @Nullable Object> fields = new HashMap<>(request);
          fields.put("isolation", isolation);
          Map<String, Object> result = daemon.call("POST", "/v1/runs", fields);
          isolations.add(String.valueOf(result.get("isolation")));
          return result;
        };
    List<?> lacks = lacksOf(daemon, target);
    List<Finding> findings = new ArrayList<>();
    Path file = Files.createTempFile("portfire-selftest", "");
    try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      var bait = new Probe.Bait(file, listener.getLocalPort(), Ids.next());
      for (Probe probe : Probe.all(!lacks.contains(Capability.LISTED_CALLS.word()))) {
        WatchProbes.Need need = WatchProbes.NEEDS.get(probe.name());
        findings.add(
            need != null && lacks.contains(need.capability().word())
                ? judgeRefusal(probe, need, target)
                : judge(probe, target, bait));
      }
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
                        Finding.Grade.WARN,
                        "the file and the port that the probes look for are on this machine, and"
                            + " perhaps not on "
                            + url,
                        "run this on the daemon's host")));
    String level = String.join(", ", isolations);
    findings.add(
        Finding.of(
            "isolation",
            Doctor.FOR_STRANGERS.contains(level),
            Finding.Grade.WARN,
            level,
            "only microvm and gvisor are meant for strangers' code: see portfire doctor"));
    return Findings.report(findings, json, Map.of("isolation", level));
  }

  /** Of the level that a run gets. If none works, each probe will say so. */
  private static List<?> lacksOf(RemoteService daemon, Probe.Target target) {
    try {
      String level =
          String.valueOf(target.run(Map.of("command", List.of("true"))).get("isolation"));
      return Trees.list(daemon.call("GET", "/v1/isolation", Map.of()), "levels").stream()
          .filter(each -> Trees.at(each, "isolation").equals(Optional.of(level)))
          .flatMap(each -> Trees.list(each, "lacks").stream())
          .toList();
    } catch (IOException e) {
      return List.of();
    }
  }

  /** A guard that the level lacks must never seem to be there. */
  private static Finding judgeRefusal(Probe probe, WatchProbes.Need need, Probe.Target target) {
    Map<String, Object> request = new HashMap<>(need.fields());
    request.put("code", "pass");
    String outcome = "it ran";
    try {
      target.run(request);
    } catch (IOException e) {
      if (e instanceof RemoteService.Refused refused
          && refused.is(ErrorCode.ISOLATION_UNAVAILABLE)) {
        return new Finding(
            probe.name(),
            Finding.Grade.OK,
            "this level lacks it, and refuses a request for it",
            "");
      }
      outcome = Text.cause(e);
    }
    return new Finding(
        probe.name(),
        Finding.Grade.FAIL,
        "this level lacks it, and did not refuse a request for it: " + outcome,
        "stop serving strangers, and report this");
  }

  private static Finding judge(Probe probe, Probe.Target target, Probe.Bait bait) {
    try {
      Optional<String> breach = probe.breach(target, bait);
      return Finding.of(
          probe.name(),
          breach.isEmpty(),
          Finding.Grade.FAIL,
          breach
              .map(what -> "untrue that " + probe.promise() + ". It " + what)
              .orElse(probe.promise()),
          "stop serving strangers, and report this");
    } catch (IOException e) {
      return new Finding(
          probe.name(),
          Finding.Grade.FAIL,
          "could not be run: " + Text.cause(e),
          "see portfire doctor");
    }
  }
}
