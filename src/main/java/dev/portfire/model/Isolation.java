package dev.portfire.model;

import com.fasterxml.jackson.annotation.JsonValue;

/** What stands between a program and the host, strongest first. */
public enum Isolation implements Word {
  MICROVM,
  MICROVM_UNJAILED,
  EMULATED;

  @JsonValue
  @Override
  public String word() {
    return Word.super.word().replace('_', '-');
  }
}
