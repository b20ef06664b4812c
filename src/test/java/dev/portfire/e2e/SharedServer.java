package dev.portfire.e2e;

import static dev.portfire.e2e.Host.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.AfterEach;

/** For tests that only talk to the shared daemon. */
abstract class SharedServer {
  final Server server = Server.shared();
  final Api api = server.api;

  /** No run may outlive its test, or make the daemon log a fault of its own. */
  @AfterEach
  void leavesNothingRunning() {
    eventually().until(() -> api.count("running") == 0);
    assertThat(server.log()).doesNotContain("SEVERE", "ERROR", "Exception");
  }
}
