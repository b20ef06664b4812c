package dev.portfire.pool;

import dev.portfire.model.Word;

/** Where a run's VM came from. */
public enum Start implements Word {
  WARM,
  RESTORED,
  BOOTED
}
