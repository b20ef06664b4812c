package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** For tests of the installed service. */
abstract class Packaged {
  static final String DROP_IN = "/etc/systemd/system/portfire.service.d";
  static final String VMS = "/sys/fs/cgroup/portfire.slice/portfire-vms.service";
  static final String INSTALL = "dpkg -i " + Host.app() + "/portfire.deb";
  static final String CREATE =
      "portfire sandboxes create --limit memory_mib=256 --limit timeout_ms=600000 --ttl 5h";

  static String show(String unit, String property) {
    return Host.sh("systemctl show --value -p " + property + " " + unit);
  }

  static List<String> vmms() {
    return Host.sh("cat /dev/null " + VMS + "/portfire-*/cgroup.procs").lines().toList();
  }

  private static String journal() {
    return Host.sh("journalctl --no-pager -n 40 -u 'portfire*'");
  }

  static void awaitReady() {
    Host.eventually()
        .until(
            () ->
                show("portfire", "StatusText").equals("ready")
                    || !show("portfire", "ActiveState").startsWith("activ")
                    || journal().contains("cannot start a VM"));
    assertThat(show("portfire", "StatusText")).as(Packaged::journal).isEqualTo("ready");
  }

  /** A process in it counts, and only its memory knows the word. */
  static String remembering(String word) {
    String id = Host.sh(CREATE + " -e WORD=" + word);
    Host.sh(
        "portfire exec -b "
            + id
            + " -c 'mkfifo ask; word=$WORD-$$; while :; do echo $word >ask; sleep 1; done'");
    return id;
  }

  static String recall(String id) {
    return Host.sh(
        "portfire exec "
            + id
            + " -c 'until test -p ask; do sleep 1; done; head -n 1 ask' </dev/null");
  }

  @BeforeAll
  static void requireNoInstallation() {
    assertThat(Host.attempt("ls -d /var/lib/portfire /usr/lib/portfire /etc/portfire").stdout())
        .as("these tests would purge a real installation")
        .isEmpty();
  }

  @BeforeEach
  void fitTheServiceToTheLab() {
    Host.sh(
        "mkdir -p %1$s; printf '[Service]\\nEnvironment=%2$s\\nSetCredential=api:from-systemd\\n' >%1$s/lab.conf"
            .formatted(
                DROP_IN,
                "PORTFIRE_LISTEN=127.0.0.1:0 PORTFIRE_PATIENCE=5 PORTFIRE_POOL_SIZE=1"
                    + " PORTFIRE_SANDBOXES_POOL_SIZE=0"));
  }

  @AfterEach
  void purge() {
    Host.attempt("dpkg --purge portfire; rm -rf /var/lib/portfire /etc/portfire " + DROP_IN);
  }
}
