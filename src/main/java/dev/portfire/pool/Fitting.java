package dev.portfire.pool;

import dev.portfire.model.Limits;
import dev.portfire.model.Shape;

/** A writable guest's limits. The rates are for each of its drives. */
public record Fitting(
    Limits limits, long diskBytes, long bytesPerSecond, long operationsPerSecond) {
  public Shape shape() {
    return Shape.of(limits);
  }
}
