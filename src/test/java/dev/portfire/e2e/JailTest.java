package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Firecracker's confinement, seen from outside. */
@Tag("lab")
class JailTest {
  private static String status(String pid, String field) {
    return Host.sh("grep ^" + field + ": /proc/" + pid + "/status | cut -f2- | xargs");
  }

  private static List<Server.Vmm> pooled() {
    Server.shared().awaitIdle();
    return Server.shared().vms();
  }

  @Test
  void theJvmIsNotRootAndEachVmmHasAUidOfItsOwn() {
    assertThat(status(Server.shared().pid(), "Uid")).isEqualTo("65534 65534 65534 65534");
    assertThat(pooled().stream().map(vm -> status(vm.pid(), "Uid")))
        .hasSize(2)
        .doesNotHaveDuplicates()
        .allMatch(uids -> uids.matches("(\\d{10})( \\1){3}"));
    String pid = pooled().getFirst().pid();
    assertThat(status(pid, "Name")).isEqualTo("firecracker");
    assertThat(status(pid, "CapPrm")).matches("0+");
    assertThat(status(pid, "Groups")).isEmpty();
  }

  @Test
  void theChrootHoldsOnlyTheVmsOwnFiles() {
    String root = "/proc/" + pooled().getFirst().pid() + "/root/";
    assertThat(Host.sh("ls " + root).lines())
        .containsExactlyInAnyOrder(
            "dev", "firecracker", "firecracker.pid", "io", "memory", "root", "run", "state");
    assertThat(
            Host.sh("for f in memory root state; do (: >>" + root + "$f) 2>&1 || true; done")
                .lines())
        .hasSize(3)
        .allMatch(line -> line.endsWith("Read-only file system"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"net", "mnt", "pid", "ipc", "uts"})
  void eachHasNamespacesOfItsOwn(String kind) {
    assertThat(
            Stream.concat(Stream.of("1"), pooled().stream().map(Server.Vmm::pid))
                .map(pid -> Host.sh("readlink /proc/" + pid + "/ns/" + kind)))
        .hasSize(3)
        .doesNotHaveDuplicates();
  }

  /** Every other test of the lab shows that the profile allows enough. */
  @Test
  void apparmorHoldsEachVmmAndRefusesWhatItDoesNotNeed() {
    assertThat(Host.sh("cat /proc/" + pooled().getFirst().pid() + "/attr/apparmor/current"))
        .isEqualTo("portfire-jailer//&portfire-vmm (enforce)");
    String attempts =
        """
        import errno, os, socket, sys
        if sys.argv[1]: os.write(os.open('/proc/self/attr/apparmor/current', os.O_WRONLY), sys.argv[1].encode())
        for deed in (socket.socket, lambda: open('/etc/hostname'), lambda: open('/dev/zero'), lambda: os.chroot('/'),
                     lambda: os.posix_spawn('/bin/true', ['true'], {}), lambda: socket.socket(socket.AF_UNIX)):
            try: deed(); print('ok', end=' ')
            except PermissionError: print('refused', end=' ')
        """;
    String python = "python3 -c " + Shell.quote(attempts);
    assertThat(Host.sh(python + " '' | cat")).isEqualTo("ok ok ok ok ok ok");
    assertThat(Host.sh(python + " 'changeprofile portfire-vmm' | cat"))
        .isEqualTo("refused refused refused refused refused ok");
    assertThat(Host.sh("dmesg | grep 'DENIED.*portfire-' | grep -v 'comm=.python3' || true"))
        .isEmpty();
  }

  @Test
  void theNetworkNamespaceIsEmpty() {
    assertThat(Host.sh("tail -n +3 /proc/" + pooled().getFirst().pid() + "/net/dev | cut -d: -f1"))
        .isEqualTo("lo");
  }

  @Test
  void eachHasACgroupWithLimitsThatSystemdLeavesAlone() {
    Server.Vmm vm = pooled().getFirst();
    String group = "/portfire/portfire-" + vm.id();
    assertThat(Host.sh("cat /proc/" + vm.pid() + "/cgroup")).isEqualTo("0::" + group);
    assertThat(
            Host.sh(
                    "systemctl daemon-reload; cd /sys/fs/cgroup"
                        + group
                        + "; cat memory.max memory.swap.max cpu.max pids.max")
                .lines())
        .containsExactly(Long.toString((368L + 128) << 20), "0", "100000 100000", "256");
  }

  private static String askHelper(int uid, String request) {
    return Host.sh(
        "setpriv --reuid=%1$d --regid=%1$d --clear-groups perl -MIO::Socket::UNIX -e %2$s %3$s/helper.sock %4$s"
            .formatted(
                uid,
                Shell.quote(
                    "$SIG{PIPE} = 'IGNORE'; $s = IO::Socket::UNIX->new(shift) or die $!; print $s"
                        + " map {\"$_\\0\"} @ARGV; $s->shutdown(1); print <$s>"),
                Server.shared().directory,
                request));
  }

  @Test
  void theHelperServesOneUserAndOpensNothingThatItCouldNot() {
    String directory = Server.shared().directory;
    String holder =
        Host.sh(
            "cd "
                + directory
                + "; install -d -o 65534 io; mkdir -m 700 private; mkdir private/open; cd"
                + " private/open; echo >file; sleep 999 &>/dev/null & echo $!");
    try {
      assertThat(askHelper(0, "list")).isEqualTo("error the helper serves uid 65534 only");
      for (String file : List.of("/etc/shadow", "/proc/" + holder + "/cwd/file")) {
        assertThat(askHelper(65534, "create a 0 99999999 " + directory + "/io '' 1 x " + file))
            .isEqualTo("error cannot open " + file + ": Permission denied");
        assertThat(askHelper(65534, "remove a")).isEqualTo("ok");
      }
    } finally {
      Host.sh("kill " + holder);
    }
  }

  @Test
  void aRootDaemonStartsItsOwnHelper() {
    try (Server server = Server.seeded(Server.Rights.ROOT).start().awaitReady()) {
      assertThat(server.api.run(python("pass")).exited(0).text("isolation")).isEqualTo("microvm");
    }
  }

  @Test
  void withoutRootFirecrackerRunsAloneAndSaysSo() {
    try (var server = new Server(Server.Rights.NONE, "home")) {
      Result result = server.start().awaitReady().api.run(python("print(1)")).exited(0);
      assertThat(List.of(result.stdout(), result.text("isolation"), result.text("start")))
          .containsExactly("1\n", "microvm-unjailed", "restored");
    }
  }
}
