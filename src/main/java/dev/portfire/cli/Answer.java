package dev.portfire.cli;

import java.util.Map;

/**
 * How one of the benchmark's runs went.
 *
 * @param at when it was known, by {@link System#nanoTime}
 * @param detail how the VM was started, or what went wrong
 * @param phases in milliseconds
 */
record Answer(Kind kind, long at, String detail, Map<String, Double> phases) {
  enum Kind {
    RIGHT,
    REFUSED,
    FAILED
  }

  static Answer failed(String why) {
    return new Answer(Kind.FAILED, System.nanoTime(), why, Map.of());
  }

  double millisecondsSince(long began) {
    return (at - began) / 1e6;
  }
}
