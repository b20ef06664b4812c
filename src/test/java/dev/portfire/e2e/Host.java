package dev.portfire.e2e;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Map;

/** The machine that daemons run on: this one, or the lab host. */
final class Host {
  static final boolean IS_LAB = System.getenv("LAB_SHELL") != null;

  /** The level of this host's VMs. */
  static final String VMS = IS_LAB ? "microvm" : "emulated";

  /** The level that the promises are tested on. */
  static final String ISOLATION = System.getenv().getOrDefault("TEST_ISOLATION", VMS);

  static final boolean IS_VM = ISOLATION.equals(VMS);
  static final boolean IS_CONTAINER = ISOLATION.equals("container");
  static final boolean IS_GVISOR = ISOLATION.equals("gvisor");

  /** The longest that a test waits for anything. It is no measure of speed. */
  static final Duration PATIENCE = Duration.ofMinutes(IS_LAB ? 10 : 3);

  private Host() {}

  static String variable(String name) {
    return requireNonNull(System.getenv(name), name + " is not set: run tests on VMs with ./test");
  }

  static String app() {
    return variable(IS_LAB ? "LAB_APP" : "TEST_APP");
  }

  static String launcher() {
    return IS_LAB ? app() + "/portfire" : variable("TEST_LAUNCHER");
  }

  /** Runs a script there, which must succeed. In the lab it runs as root. */
  static String sh(String script) {
    return attempt(script).succeeded();
  }

  static Shell attempt(String script) {
    String strict = "set -eu; shopt -s nullglob; " + script;
    return IS_LAB
        ? Shell.run(Map.of(), "", variable("LAB_SHELL"), strict)
        : Shell.run(Map.of(), "", "bash", "-c", strict);
  }

  static boolean isAlive(String pid) {
    return sh("grep -s ^State: /proc/" + pid + "/status || true").matches("State:\\s+[^ZX].*");
  }

  /** In the lab each look takes a second of the one core that the awaited work needs. */
  static org.awaitility.core.ConditionFactory eventually() {
    return org.awaitility.Awaitility.await()
        .atMost(PATIENCE)
        .pollDelay(Duration.ZERO)
        .pollInterval((count, _) -> Duration.ofMillis(IS_LAB ? 1000L * Math.min(count, 10) : 100));
  }
}
