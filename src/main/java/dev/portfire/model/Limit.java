package dev.portfire.model;

/** The keys of a request's {@code limits}, with their floors and their built-in values. */
public enum Limit implements Word {
  TIMEOUT_MS(1, 30_000, 3_600_000, 86_400_000),
  /** Its default, zero, stands for no limit. */
  CPU_MS(1, 0, 3_600_000, 32 * 86_400_000L),
  MEMORY_MIB(16, 256, 4096, 262_144),
  CPU_PERCENT(1, 50, 400, 3200),
  TMP_MIB(1, 50, 4096, 262_144),
  PROCESSES(1, 128, 4096, 30_000),
  OUTPUT_BYTES(0, 1 << 20, 32 << 20, 256 << 20);

  private final long floor;
  private final long builtInDefault;
  private final long builtInCeiling;
  private final long highestCeiling;

  Limit(long floor, long builtInDefault, long builtInCeiling, long highestCeiling) {
    this.floor = floor;
    this.builtInDefault = builtInDefault;
    this.builtInCeiling = builtInCeiling;
    this.highestCeiling = highestCeiling;
  }

  public long floor() {
    return floor;
  }

  public long builtInDefault() {
    return builtInDefault;
  }

  public long builtInCeiling() {
    return builtInCeiling;
  }

  /** The most that an operator may allow. */
  public long highestCeiling() {
    return highestCeiling;
  }
}
