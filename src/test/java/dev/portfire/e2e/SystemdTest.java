package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Each package's whole life under real systemd, with Firecracker. */
@Tag("lab")
@Timeout(3600)
class SystemdTest extends Packaged {
  private static Result run() {
    Result result =
        new Result(
                Api.parse(
                    Host.sh("portfire run --json --isolation microvm -c 'print(6*7)' </dev/null")))
            .exited(0);
    assertThat(result.stdout()).isEqualTo("42\n");
    return result;
  }

  /** The commands of the guide's block that has these words. */
  private static String fromTheGuide(String words) throws IOException {
    return "sudo() { \"$@\"; }; "
        + Pattern.compile("(?s)```sh\n(.*?)```")
            .matcher(Files.readString(Path.of("docs/operations.md")))
            .results()
            .map(block -> block.group(1))
            .filter(block -> block.contains(words))
            .findFirst()
            .orElseThrow();
  }

  @Test
  void theTarballBecomesTheServiceAsTheGuideSays() throws IOException {
    String unpacked = Host.sh("mktemp -d /var/tmp/portfire-test.XXXXXX");
    try {
      Host.sh(
          "cd %s; tar xzf %s/portfire.tar.gz; %s"
              .formatted(unpacked, Host.app(), fromTheGuide("postinst configure")));
      awaitReady();
      run();
    } finally {
      Host.sh("rm -rf " + unpacked + "; " + fromTheGuide("prerm remove"));
    }
    isRemoved();
  }

  @Test
  void theDebInstallsRunsRestartsUpgradesAndGoes() {
    Host.sh(INSTALL);
    awaitReady();
    String first = run().text("id");
    isConfined();
    aCredentialPassesTheGate();
    Host.sh(
        "systemctl start portfire-selftest.service || { journalctl -u portfire-selftest; false;"
            + " }; systemctl enable --now portfire-selftest.timer");
    theWatchdogEndsAHungDaemonAndItsVmsAreSwept();

    Host.sh(
        "echo 'queue.size = 9' >>/etc/portfire/portfire.conf; systemctl restart portfire-helper"
            + " portfire");
    awaitReady();
    String before = show("portfire", "MainPID");
    Host.sh(INSTALL);
    awaitReady();
    assertThat(show("portfire", "MainPID")).isNotEqualTo(before);
    run();
    assertThat(
            Host.sh(
                "portfire runs list; portfire audit verify; cat /etc/portfire/portfire.conf;"
                    + " portfire backup | tar tz"))
        .contains(first, "intact", "queue.size = 9", "portfire.db");
    assertThat(Host.sh("find /var/lib/portfire -user root"))
        .as("root's commands leave no file of root's")
        .isEmpty();

    Host.sh("dpkg --remove portfire");
    isRemoved();
    Host.sh("dpkg --purge portfire; test ! -e /var/lib/portfire; test ! -e /etc/portfire");
  }

  /** With the package's own Java runtime and kernel, and under the unit's restrictions. */
  private static void aCredentialPassesTheGate() {
    Sites sites = Sites.shared();
    assertThat(
            Host.sh(
                sites.fill(
                    """
                    portfire grants set default --allow localhost:$HTTPS --allow-private 127.0.0.1 --ca-file %s/ca.pem >&2
                    portfire secrets set KEY --credential api --host localhost >&2
                    portfire run --secret KEY --allow localhost:$HTTPS --limit timeout_ms=300000 -l bash </dev/null \
                      -c 'curl -sS https://localhost:$HTTPS/app/packaged -H "Authorization: $KEY"'
                    """
                        .formatted(sites.directory))))
        .contains("\"authorization\": \"************\"");
    assertThat(sites.seen("/packaged").toString()).contains("from-systemd");
  }

  /** Only the state is left. */
  private static void isRemoved() {
    assertThat(
            Host.sh(
                "systemctl list-units --no-legend --state=active,failed 'portfire*'; find"
                    + " /sys/fs/cgroup /run /usr/lib /etc/systemd -maxdepth 3 -name 'portfire*'"
                    + " -not -path '/sys/fs/cgroup/portfire' -not -path"
                    + " '/sys/fs/cgroup/portfire/*' -not -path "
                    + DROP_IN
                    + "; pgrep -u portfire || true"))
        .isEmpty();
    Host.sh("test -s /var/lib/portfire/portfire.db");
  }

  private static void isConfined() {
    assertThat(
            Host.sh(
                "ps -o user= -p "
                    + show("portfire", "MainPID")
                    + "; cat /proc/"
                    + show("portfire", "MainPID")
                    + "/status"))
        .startsWith("portfire")
        .contains("CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2");
    Host.eventually()
        .untilAsserted(
            () ->
                assertThat(
                        vmms().stream()
                            .map(
                                pid -> Host.attempt("ps -o uid=,comm= -p " + pid).stdout().strip()))
                    .singleElement()
                    .asString()
                    .matches("\\d{10} firecracker"));
    assertThat(
            Host.attempt(
                    "setpriv --reuid=65534 --regid=65534 --clear-groups curl -sv --unix-socket"
                        + " /run/portfire/helper.sock http://helper/")
                .stderr())
        .contains("Permission denied");
    for (String unit : List.of("portfire", "portfire-helper")) {
      System.out.println(Host.sh("systemd-analyze security --no-pager " + unit + " | tail -n 1"));
    }
    Host.sh(
        "systemd-analyze security --threshold=20 portfire; systemd-analyze verify --man=no"
            + " /usr/lib/systemd/system/portfire*");
    assertThat(Host.attempt("portfire doctor").stdout())
        .containsPattern("ok +kvm ")
        .containsPattern("ok +cgroups")
        .containsPattern("ok +vmm-owner")
        .containsPattern("warn +vmm-seccomp|ok +vmm-seccomp")
        .containsPattern("ok +daemon");
  }

  private static void theWatchdogEndsAHungDaemonAndItsVmsAreSwept() {
    assertThat(show("portfire", "NRestarts")).as("a healthy one keeps it fed").isEqualTo("0");
    Host.eventually().until(() -> vmms().size() == 1);
    Host.sh("kill -STOP " + show("portfire", "MainPID"));
    List<String> orphans = vmms();
    Host.eventually()
        .until(
            () ->
                show("portfire", "NRestarts").equals("1")
                    && show("portfire", "ActiveState").equals("active"));
    assertThat(orphans).isNotEmpty().noneMatch(Host::isAlive);
  }
}
