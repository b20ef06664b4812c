package dev.portfire.cli;

import static dev.portfire.cli.BenchCommand.format;
import static dev.portfire.cli.BenchCommand.print;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the benchmark found out about runs. It prints as it goes, and is saved as JSON and SVG. */
final class BenchReport {
  /** One way to have {@code print(1)} run. */
  record Latency(String id, String title, Samples samples) {}

  /** The daemon at one rate of arrivals. */
  record Point(double offered, OpenLoop load) {}

  /** A figure and its bound. */
  record Target(String id, String title, double value, boolean atMost, double bound) {
    boolean isMet() {
      return atMost ? value <= bound : value >= bound;
    }
  }

  private final Map<String, Object> facts = new LinkedHashMap<>();
  private final List<Latency> latencies = new ArrayList<>();
  private final List<Point> curve = new ArrayList<>();
  private final List<Target> targets = new ArrayList<>();

  void fact(String name, Object value) {
    facts.put(name, value);
  }

  void latency(String id, String title, Samples samples, String comparison) {
    latencies.add(new Latency(id, title, samples));
    BenchCommand.row(title, samples, comparison);
  }

  void point(double offered, OpenLoop load) {
    curve.add(new Point(offered, load));
    Samples right = load.latencies(Answer.Kind.RIGHT);
    print(
        "%9.1f %10.1f %9s %9s %8d %7d",
        offered,
        load.perSecond(),
        right.count() == 0 ? "" : format("%.1f", right.median()),
        right.count() == 0 ? "" : format("%.1f", right.percentile(99)),
        load.count(Answer.Kind.REFUSED),
        load.count(Answer.Kind.FAILED));
  }

  void atMost(String id, String title, double value, double bound) {
    targets.add(new Target(id, title, value, true, bound));
  }

  void atLeast(String id, String title, double value, double bound) {
    targets.add(new Target(id, title, value, false, bound));
  }

  void printTargets() {
    print("%n%-58s %8s  %s", "target", "found", "bound");
    for (Target target : targets) {
      print(
          "%-58s %8.2f  %s %-6s %s",
          target.title(),
          target.value(),
          target.atMost() ? "<=" : ">=",
          format("%.2f", target.bound()).replaceFirst("\\.?0+$", ""),
          target.isMet() ? "met" : "MISSED");
    }
  }

  void save(Path json, Path svg) throws IOException {
    Map<String, Object> all = new LinkedHashMap<>(facts);
    all.put("latencies", latencies.stream().map(BenchReport::tree).toList());
    all.put("load", curve.stream().map(BenchReport::tree).toList());
    all.put("targets", targets.stream().map(BenchReport::tree).toList());
    Files.writeString(json, Trees.line(all) + "\n");
    Files.writeString(
        svg,
        Plot.of(
            "print(1), with isolation %s, on %s cores of %s"
                .formatted(facts.get("isolation"), facts.get("cores"), facts.get("processor")),
            latencies,
            curve));
  }

  private static Map<String, @Nullable Object> tree(Latency latency) {
    Map<String, @Nullable Object> tree = Trees.of("id", latency.id(), "title", latency.title());
    tree.putAll(tree(latency.samples()));
    return tree;
  }

  private static Map<String, @Nullable Object> tree(Samples samples) {
    return Trees.of(
        "p50_ms",
        samples.count() == 0 ? null : samples.median(),
        "p99_ms",
        samples.count() == 0 ? null : samples.percentile(99),
        "phases_p50_ms",
        samples.phases(),
        "samples_ms",
        samples.values());
  }

  private static Map<String, @Nullable Object> tree(Point point) {
    return Trees.of(
        "offered_per_second",
        point.offered(),
        "answered_per_second",
        point.load().perSecond(),
        "answered",
        tree(point.load().latencies(Answer.Kind.RIGHT)),
        "refused",
        tree(point.load().latencies(Answer.Kind.REFUSED)),
        "failed",
        point.load().count(Answer.Kind.FAILED));
  }

  private static Map<String, @Nullable Object> tree(Target target) {
    return Trees.of(
        "id",
        target.id(),
        "title",
        target.title(),
        "value",
        Double.isFinite(target.value()) ? target.value() : null,
        target.atMost() ? "at_most" : "at_least",
        target.bound(),
        "met",
        target.isMet());
  }
}
