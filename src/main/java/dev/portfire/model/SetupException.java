package dev.portfire.model;

/** The host or the settings do not let Portfire start. The message says what to change. */
public final class SetupException extends RuntimeException {
  public SetupException(String message) {
    super(message);
  }

  public SetupException(String message, Throwable cause) {
    super(message, cause);
  }
}
