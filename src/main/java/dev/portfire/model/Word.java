package dev.portfire.model;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;

/** An enum that the API, the CLI and the logs all call by its name in lower case. */
public interface Word {
  String name();

  @JsonValue
  default String word() {
    return name().toLowerCase(Locale.ROOT);
  }
}
