package dev.portfire.cli;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.Text;
import dev.portfire.model.Word;
import dev.portfire.run.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * One line of a report on the host or the service.
 *
 * @param fix empty where there is nothing to do
 */
record Finding(String check, Verdict verdict, String detail, String fix) {
  enum Verdict implements Word {
    OK,
    WARN,
    FAIL
  }

  static Finding of(String check, boolean good, Verdict otherwise, String detail, String fix) {
    return new Finding(check, good ? Verdict.OK : otherwise, detail, good ? "" : fix);
  }

  /** Returns the exit status: 1 if anything failed. */
  static int report(List<Finding> findings, boolean json, Map<String, Object> more)
      throws IOException {
    Map<Verdict, Long> counts =
        findings.stream()
            .collect(Collectors.groupingBy(Finding::verdict, TreeMap::new, Collectors.counting()));
    boolean passed = !counts.containsKey(Verdict.FAIL);
    if (json) {
      Map<String, Object> report = new TreeMap<>(more);
      report.putAll(Map.of("passed", passed, "findings", findings));
      System.out.println(Json.tree(report));
    } else {
      for (Finding finding : findings) {
        System.out.printf(
            "%-5s %-16s %s%n",
            finding.verdict().word(), finding.check(), Text.printable(finding.detail(), 400));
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
