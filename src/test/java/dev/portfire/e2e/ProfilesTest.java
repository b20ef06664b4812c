package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Filters on system calls, and rules on paths. */
@Tag("vm")
@Tag("level")
class ProfilesTest extends Gated {
  /** Prints each attempt's error, or ok. */
  private static final String TRYING =
      """
      import ctypes, errno, mmap, os, socket, threading
      libc = ctypes.CDLL(None, use_errno=True)
      def call(*words):
          if libc.syscall(*map(ctypes.c_ulong, words)) < 0: raise OSError(ctypes.get_errno(), '')
      def attempt(*deeds):
          for deed in deeds:
              try: deed(); print('ok', end=' ', flush=True)
              except OSError as error: print(errno.errorcode[error.errno], end=' ', flush=True)
      """;

  private static String attempts(String... deeds) {
    return TRYING + "attempt(lambda: " + String.join(", lambda: ", deeds) + ")";
  }

  private Api.Request trying(String... deeds) {
    return allowing(Api.python(attempts(deeds)));
  }

  /** gVisor blocks the same calls, and lists none. */
  private static String[] listed(String... denials) {
    return Host.IS_GVISOR ? new String[0] : denials;
  }

  private static List<String> targets(JsonNode denied) {
    return denied.valueStream().map(each -> each.get("target").asText()).toList();
  }

  @Test
  void theDefaultBlocksWhatAttacksAKernelAndNamesIt() {
    Result result =
        client.run(
            trying(
                "call(321, 0, 0, 0)",
                "call(321, 0, 0, 0)",
                "call(250, 0, 0, 0)",
                "call(425, 1, 0)",
                "os.unshare(os.CLONE_NEWUSER)",
                "call(41, 38 + (1 << 32), 5, 0)",
                "call(0x40000027)",
                "os.system('true')"));
    assertThat(result.stdout()).isEqualTo("EPERM EPERM EPERM EPERM EPERM EAFNOSUPPORT ENOSYS ok ");
    if (Host.IS_GVISOR) { // which lists none
      return;
    }
    assertThat(targets(result.json().get("denied")))
        .containsExactlyInAnyOrder(
            "bpf",
            "keyctl",
            "io_uring_setup",
            "unshare",
            "socket",
            "a call that x86-64 does not have");
    assertThat(denials(result)).contains("syscall bpf: no profile allows it");
    assertThat(logged(result.text("id"), "gate.syscall", 7))
        .anyMatch(entry -> entry.at("/detail/count").asInt() == 1);
  }

  @Test
  void strictForbidsProcessesSocketsAndWritableCode() {
    Result result =
        client.run(
            trying(
                    "os.fork()",
                    "os.posix_spawn('/bin/true', ['true'], {})",
                    "socket.socket()",
                    "mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7)",
                    "mmap.mmap(-1, 4096, mmap.MAP_SHARED, 5)",
                    "threading.Thread().start()",
                    "socket.socketpair()")
                .with("profile", "Strict"));
    assertThat(result.stdout()).isEqualTo("EPERM EPERM EPERM EPERM EPERM ok ok ");
    assertThat(denials(result))
        .containsExactlyInAnyOrder(
            listed(
                "syscall mmap: the profile strict forbids it",
                "syscall socket: the profile strict forbids it",
                "syscall clone: the profile strict forbids it"));
  }

  @Test
  void anExistingProfileLoads() throws IOException {
    String podman =
        Files.readString(
            Path.of(Host.variable("TEST_IMAGE_TOOLS"), "usr/share/containers/seccomp.json"));
    Result result =
        client.run(
            trying(
                    "os.system('ls >/dev/null')",
                    "call(135, 8)",
                    "call(135, 4)",
                    "call(278, 0, 0, 0, 0)")
                .with("profile", Api.parse(podman)));
    assertThat(result.stdout())
        .isEqualTo(Host.IS_GVISOR ? "ok EINVAL ENOSYS EPERM " : "ok ok ENOSYS EPERM ");
    assertThat(targets(result.json().get("denied")))
        .containsExactly(listed("personality", "vmsplice"));
  }

  @Test
  void aCustomProfileHasItsOwnErrorsAndKills() {
    JsonNode profile =
        json(
            """
            {'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [
              {'names': ['mkdir', 'sendmsg'], 'action': 'SCMP_ACT_ERRNO', 'errnoRet': 28},
              {'name': 'umask', 'action': 'SCMP_ACT_KILL', 'args': [{'index': 0, 'value': 7, 'op': 'SCMP_CMP_EQ'}]}]}
            """);
    Result killed =
        client.run(
            trying("os.mkdir('a')", "os.umask(0)", "call(321)", "os.umask(7)")
                .with("profile", profile));
    assertThat(killed.ended("signalled").stdout() + killed.text("signal"))
        .isEqualTo("ENOSPC ok EPERM 31");
    assertThat(denials(killed))
        .containsAll(List.of(listed("syscall umask: the seccomp profile forbids it")));
    String catching = "import os, signal; signal.signal(31, print); os.umask(7); print('alive')";
    Result caught = client.run(Api.python(catching).with("profile", profile));
    assertThat(caught.text("status") + " " + caught.stdout().contains("alive"))
        .isEqualTo(Host.IS_GVISOR ? "exited true" : "signalled false");
    String inAThread =
        "import os, threading; t = threading.Thread(target=os.umask, args=[7]); t.start();"
            + " t.join()";
    client.run(Api.python(inAThread).with("profile", profile)).ended("signalled");
    Result nothing =
        client.run(Api.bash(":").with("profile", json("{'defaultAction': 'SCMP_ACT_KILL'}")));
    assertThat(targets(nothing.ended("signalled").json().get("denied")))
        .containsExactly(listed("execve"));
  }

  @Test
  @Tag("vm-only")
  void pathsSayWhatIsReadWrittenAndExecuted() {
    Result result =
        client.run(
            trying(
                    "open('/etc/passwd')",
                    "open('/tmp/x', 'w')",
                    "os.mkdir('/tmp/d')",
                    "os.execv('/usr/bin/true', ['true'])",
                    "open('main.py')",
                    "open('/dev/null', 'w')",
                    "os.mkdir('out/d')",
                    "os.rename('out/x', 'out/d/x')",
                    "os.unlink('main.py')")
                .file("out/x", "")
                .with(
                    "paths",
                    json(
                        "{'read': ['/usr', '.', '/none'], 'write': ['out'], 'execute':"
                            + " ['/usr/bin/python3']}")));
    assertThat(result.stdout())
        .as("%s", result)
        .isEqualTo("EACCES EACCES EACCES EACCES ok ok ok ok EACCES ");
    assertThat(denials(result))
        .contains(
            "path /etc/passwd: the rules on paths forbid this openat",
            "path /tmp/x: the rules on paths forbid this openat",
            "path /tmp/d: the rules on paths forbid this mkdir",
            "path /usr/bin/true: the rules on paths forbid this execve");
    assertThat(denials(client.run(trying("open('/etc/shadow')", "os.mkdir('/root/a')")))).isEmpty();
  }

  @Test
  @Tag("vm-only")
  void whatAGrantOrAPolicyDemandsHoldsForRunsAndSandboxes() {
    grant(", 'watch': {'paths': {'write': ['/tmp/out', '.']}}");
    put("policies/tight", "{'watch': {'profile': 'strict'}}");
    Api.Request request =
        trying("open('/tmp/x', 'w')", "socket.socket()")
            .with("profile", "default")
            .with("paths", Map.of("write", List.of("/")));
    assertThat(client.output(request)).isEqualTo("EACCES ok ");
    assertThat(client.output(request.with("policy", "tight"))).isEqualTo("EACCES EPERM ");

    Box box = Box.make(client, "'policy': 'tight'");
    String both = Box.python(attempts("open('/var/tmp/x', 'w')", "socket.socket()"));
    assertThat(box.sh(both)).isEqualTo("EACCES EPERM");
    assertThat(targets(box.info().get("denied"))).contains("/var/tmp/x", "socket");
    client.ask("DELETE /v1/policies/tight", "");
    box.pause();
    box.resume();
    assertThat(box.sh(both)).as("its policy is gone").isEqualTo("EACCES EPERM");
    box.ask("DELETE", "");
  }

  @Test
  @Tag("vm-only")
  void aLinkThatAProgramMadeWidensNothing() {
    Box box = Box.make(client, "'paths': {'write': ['.', 'out']}, 'root': false");
    box.sh("ln -s /var/tmp out");
    assertThat(box.exec("echo >/var/tmp/x", "").exited(1).stderr()).contains("Permission denied");
    box.ask("DELETE", "");
  }

  @Test
  @Tag("vm-only")
  void aSnapshotsProcessesDoNotOutliveAStricterProfile() {
    Box box = Box.make(client, "");
    box.background("sleep 3000");
    box.ask("POST /snapshots", "'name': 'loose'");
    box.ask("DELETE", "");
    Box strict = Box.make(client, "'snapshot': 'loose', 'profile': 'strict'");
    assertThat(strict.info().get("notice").asText()).contains("lack the profile");
    assertThat(strict.exec("exec pgrep sleep", "").exited(1).stdout()).isEmpty();
    strict.ask("DELETE", "");
  }
}
