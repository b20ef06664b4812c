package dev.portfire.template;

import java.io.IOException;

/** The guest is well, but its interpreter cannot be started ahead of a run. */
public final class ParkingFailure extends IOException {
  private static final long serialVersionUID = 1;

  ParkingFailure(String message) {
    super(message);
  }
}
