package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("emulated")
class SandboxCliTest extends Sandboxed {
  @TempDir Path local;

  /** A script in which {@code p} is the command, with the test's own key. */
  private Shell script(String text) {
    return Shell.run(
        Map.of("PORTFIRE_URL", api.url(), "PORTFIRE_KEY", client.key(), "P", Host.launcher()),
        "",
        "bash",
        "-ec",
        "p() { \"$P\" \"$@\"; }; cd " + local + "; " + text);
  }

  @Test
  void aSandboxsWholeLife() {
    Shell shell =
        script(
            """
            p volumes create data --size-mib 64 >/dev/null
            id=$(p sandboxes create --limit memory_mib=256 --ttl 1H --metadata job=7 --volume data:/data -e A=b)
            mkdir -p tree/sub; chmod 700 tree/sub; echo one >tree/sub/file; ln -s sub tree/link
            p cp --progress tree $id:/data
            echo two | p exec $id -c 'cat >>/data/tree/sub/file; echo $A; exit 3' || echo $?
            p sandboxes pause $id >/dev/null
            p exec $id -- true </dev/null || echo $?
            p sandboxes resume $id >/dev/null
            p cp $id:/data/tree back; cat back/link/file; stat -c %a back/sub
            p sandboxes logs $id $(p exec -b $id -- echo later)
            p sandboxes list --metadata job=7 | grep -c $id
            echo piped | p cp - $id:note; p cp <(echo too) $id:other; p cp $id:note -; p cp $id:other -
            p sandboxes get '' || echo $?
            """);
    assertThat(shell.succeeded()).isEqualTo("b\n3\n125\none\ntwo\n700\nlater\n1\npiped\ntoo\n125");
    assertThat(shell.stderr()).contains("100%", "is paused", "is empty").doesNotContain("ERROR");
  }

  @Test
  void theShellIsARealTerminal() {
    String user =
        """
        import fcntl, os, pty, struct, sys, termios, time
        pid, terminal = pty.fork()
        if pid == 0:
            os.execv(os.environ['P'], ['portfire', 'shell', sys.argv[1]])
        def expect(text):
            seen = b''
            while text not in seen: seen += os.read(terminal, 1)
        def resize(rows): fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack('4H', rows, 99, 0, 0))
        resize(31)
        expect(b'$ ')
        os.write(terminal, b'stty size; echo $((6*7)); sleep 9999\\r')
        expect(b'31 99\\r\\n42')
        time.sleep(1)
        os.write(terminal, b'\\3')
        expect(b'$ ')
        resize(17)
        os.write(terminal, b'until [[ $(stty size) == 17* ]]; do sleep 0.2; done; exit 7\\r')
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), bool(termios.tcgetattr(terminal)[3] & termios.ECHO))
        """;
    assertThat(
            script("timeout 150 python3 -c " + Shell.quote(user) + " " + box("").id()).succeeded())
        .isEqualTo("7 True");
  }
}
