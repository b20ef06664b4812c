package dev.portfire.cli;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Timings, in milliseconds. */
final class Samples {
  private final List<Double> values = new ArrayList<>();
  private final Map<String, Samples> phases = new LinkedHashMap<>();

  void add(double milliseconds) {
    values.add(milliseconds);
  }

  void add(double milliseconds, Map<String, Double> itsPhases) {
    add(milliseconds);
    itsPhases.forEach((name, took) -> phases.computeIfAbsent(name, _ -> new Samples()).add(took));
  }

  int count() {
    return values.size();
  }

  /** In the order in which they were taken. */
  List<Double> values() {
    return List.copyOf(values);
  }

  /** The median of each. */
  Map<String, Double> phases() {
    Map<String, Double> medians = new LinkedHashMap<>();
    phases.forEach((name, samples) -> medians.put(name, samples.median()));
    return medians;
  }

  /** By nearest rank, so it is always a value that was measured. */
  double percentile(int percent) {
    return values.stream().sorted().toList().get(Math.ceilDiv(percent * values.size(), 100) - 1);
  }

  double median() {
    return percentile(50);
  }
}
