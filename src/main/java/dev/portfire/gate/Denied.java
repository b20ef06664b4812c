package dev.portfire.gate;

import java.io.IOException;

/** Ends whatever was being passed on. Its message is the reason, which the program may read. */
final class Denied extends IOException {
  private final Denial.Kind kind;

  Denied(Denial.Kind kind, String reason) {
    super(reason);
    this.kind = kind;
  }

  Denial.Kind kind() {
    return kind;
  }

  String reason() {
    return String.valueOf(getMessage());
  }
}
