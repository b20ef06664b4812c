package dev.portfire.model;

import com.fasterxml.jackson.annotation.JsonValue;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** What stands between a program and the host, strongest first. */
@Schema(type = SchemaType.STRING, description = "microvm, microvm-unjailed or emulated.")
public enum Isolation implements Word {
  MICROVM,
  MICROVM_UNJAILED,
  EMULATED;

  @JsonValue
  @Override public String word() { return Word.super.word().replace('_', '-'); }
}
