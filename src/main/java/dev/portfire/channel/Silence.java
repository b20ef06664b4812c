package dev.portfire.channel;

import java.io.IOException;
import java.time.Duration;

/** The guest did not finish something in the time that it had. */
public final class Silence extends IOException {
  Silence(String what, Duration limit) {
    super("the guest did not " + what + " within " + limit.toMillis() + " ms");
  }
}
