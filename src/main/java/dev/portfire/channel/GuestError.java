package dev.portfire.channel;

import java.io.IOException;

/** The agent could not do what was asked. The channel is none the worse for it. */
public final class GuestError extends IOException {
  private final int errno;

  GuestError(int errno, String message) {
    super(message);
    this.errno = errno;
  }

  public int errno() {
    return errno;
  }
}
