package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The service on a host whose operator offers no VMs, as the guide sets it up. */
@Tag("lab")
@Timeout(3600)
class SystemdRuntimeTest extends Packaged {
  @Test
  void theServiceOffersBothRuntimesAndItsRemovalLeavesNothing() {
    Host.sh(INSTALL);
    Host.sh(
        """
        systemctl enable --now portfire-runtime@gvisor.socket portfire-runtime@container.socket
        sed -i 's/^isolation.enabled.*/isolation.enabled = gvisor, container/' /etc/portfire/portfire.conf
        systemctl restart portfire
        """);
    awaitReady();
    for (String level : List.of("gvisor", "container")) {
      Result result =
          new Result(
              Api.parse(
                  Host.sh(
                      "portfire run --json --limit timeout_ms=300000 --isolation "
                          + level
                          + " -c 'import mmap, socket; mmap.mmap(-1, 1, 2, 7); socket.socket();"
                          + " print(42)' </dev/null")));
      assertThat(result.exited(0).stdout() + result.text("isolation")).isEqualTo("42\n" + level);
    }
    Host.sh("dpkg --purge portfire");
    assertThat(
            Host.sh(
                "systemctl list-units --no-legend --state=active,failed 'portfire*';"
                    + " find /var/cache /etc/systemd/system -name 'portfire*' -not -path "
                    + DROP_IN))
        .isEmpty();
  }
}
