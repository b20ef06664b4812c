package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.AfterEach;

/** For tests of sandboxes on the shared daemon. Killing them must leave nothing. */
abstract class Sandboxed extends Gated {
  final Box box(String fields) {
    return Box.make(client, fill(fields));
  }

  @AfterEach
  final void killThem() {
    List<Server.Vmm> vms = server.keptVms();
    api.halt(tenant);
    assertThat(server.remainsOf(vms)).isEmpty();
    assertThat(server.keptVms()).isEmpty();
  }
}
