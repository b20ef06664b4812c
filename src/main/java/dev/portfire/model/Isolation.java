package dev.portfire.model;

import com.fasterxml.jackson.annotation.JsonValue;
import org.jspecify.annotations.Nullable;

/** What stands between a program and the host, strongest first. */
public enum Isolation implements Word {
  MICROVM,
  MICROVM_UNJAILED,
  GVISOR,
  CONTAINER,
  EMULATED;

  @JsonValue
  @Override
  public String word() {
    return Word.super.word().replace('_', '-');
  }

  public boolean isAtLeast(Isolation other) {
    return compareTo(other) <= 0;
  }

  /** A client is refused rather than given less than it demands. */
  public void requireAtLeast(@Nullable String demanded) {
    if (demanded != null && !isAtLeast(Word.parse(Isolation.class, "isolation", demanded))) {
      throw Refusal.of(
          ErrorCode.ISOLATION_UNAVAILABLE, "isolation", "this host offers only " + word());
    }
  }
}
