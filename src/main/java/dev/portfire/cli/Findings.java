package dev.portfire.cli;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.Finding;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Prints a report on the host or the service. */
final class Findings {
  private Findings() {}

  /** Returns the exit status: 1 if anything failed. */
  static int report(List<Finding> findings, boolean json, Map<String, Object> more)
      throws IOException {
    Map<Finding.Grade, Long> counts =
        findings.stream()
            .collect(Collectors.groupingBy(Finding::verdict, TreeMap::new, Collectors.counting()));
    boolean passed = !counts.containsKey(Finding.Grade.FAIL);
    if (json) {
      Map<String, Object> report = new TreeMap<>(more);
      report.putAll(Map.of("passed", passed, "findings", findings));
      System.out.println(Json.tree(report));
    } else {
      for (Finding finding : findings) {
        System.out.printf(
            "%s %-16s %s%n",
            Colours.state("%-5s".formatted(finding.verdict().word())),
            finding.check(),
            Text.printable(finding.detail(), 400));
        if (!finding.fix().isEmpty()) {
          System.out.printf("%22s Fix: %s%n", "", finding.fix());
        }
      }
      System.out.println(
          counts.entrySet().stream()
              .map(count -> count.getValue() + " " + count.getKey().word())
              .collect(joining(", ")));
    }
    Output.finish();
    return passed ? 0 : 1;
  }
}
