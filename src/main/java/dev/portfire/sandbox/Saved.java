package dev.portfire.sandbox;

/** A VM at rest, in a locker. */
record Saved(String locker, long bytes, boolean withMemory) {
  /** What a VM starts from, and what that was saved under. */
  record Origin(Saved saved, Blueprint blueprint) {}

  Saved diskOnly() {
    return new Saved(locker, bytes, false);
  }
}
