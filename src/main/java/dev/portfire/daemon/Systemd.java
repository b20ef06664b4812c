package dev.portfire.daemon;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Chore;
import dev.portfire.model.Text;
import dev.portfire.vmm.Libc;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.logging.Logger;

/** What the daemon tells systemd. Without NOTIFY_SOCKET it tells nobody. */
final class Systemd {
  private Systemd() {}

  static void tell(String state) {
    String socket = System.getenv("NOTIFY_SOCKET");
    try {
      if (socket != null) {
        Libc.sendDatagram(socket, state);
      }
    } catch (IOException e) {
      Logger.getLogger(Systemd.class.getName()).warning("cannot notify systemd: " + Text.cause(e));
    }
  }

  /** Feeds the watchdog for as long as the probe keeps returning. */
  static Closeable watchdog(Chore.Work probe) {
    String micros = requireNonNullElse(System.getenv("WATCHDOG_USEC"), "");
    if (!micros.matches("[1-9][0-9]{0,15}")) {
      return () -> {};
    }
    return Chore.every(
        Duration.of(Long.parseLong(micros) / 4, ChronoUnit.MICROS),
        "the watchdog's probe",
        () -> {
          probe.run();
          tell("WATCHDOG=1");
        });
  }
}
