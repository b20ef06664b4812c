package dev.portfire.cli;

import dev.portfire.daemon.Setting;
import dev.portfire.model.Deadline;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;

/**
 * A daemon's start and its first calls, so that the JVM can cache the classes it loads. Its VMM
 * ends at once, so no VM runs. The argument is a new directory for its home.
 */
public final class DaemonRehearsal {
  private DaemonRehearsal() {}

  public static void main(String[] arguments) throws IOException {
    Map.of(
            Setting.HOME, arguments[0],
            Setting.CACHE, arguments[0],
            Setting.CONFIG, "/dev/null",
            Setting.ISOLATION_ENABLED, "emulated",
            Setting.QEMU_PATH, "/bin/false",
            Setting.CAPACITY_MEMORY_MIB, "100000",
            Setting.PORTS_LISTEN, "127.0.0.1:0",
            Setting.DRAIN_MS, "0")
        .forEach((setting, value) -> System.setProperty(setting.key(), value));
    Thread.ofPlatform().start(() -> System.exit(Main.execute("serve", "--listen", "127.0.0.1:0")));
    int status;
    try {
      status = call(Path.of(arguments[0]));
    } catch (IOException | RuntimeException e) {
      status = Main.fail(e);
    }
    System.exit(status);
  }

  /** By its URL, since a process cannot test its own lock on the home. */
  private static int call(Path home) throws IOException {
    Path url = home.resolve("daemon.url");
    var deadline = Deadline.in(Duration.ofMinutes(2));
    while (!Files.exists(url) && !deadline.hasPassed()) {
      Waits.sleep(Duration.ofMillis(50));
    }
    System.setProperty(Setting.URL.key(), Files.readString(url).strip());
    System.setProperty(Setting.KEY.key(), Files.readString(home.resolve("admin.key")).strip());
    Main.execute("run", "--json", "-c", "print()");
    return Main.execute("runs", "list");
  }
}
