package dev.portfire.cli;

import java.util.ArrayList;
import java.util.List;

/** Timings, in milliseconds. */
final class Samples {
  private final List<Double> values = new ArrayList<>();

  void add(double milliseconds) {
    values.add(milliseconds);
  }

  int count() {
    return values.size();
  }

  /** By nearest rank, so it is always a value that was measured. */
  double percentile(int percent) {
    return values.stream().sorted().toList().get(Math.ceilDiv(percent * values.size(), 100) - 1);
  }

  double median() {
    return percentile(50);
  }
}
