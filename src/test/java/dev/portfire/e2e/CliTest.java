package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("emulated")
class CliTest extends SharedServer {
  private final Map<String, String> home = Map.of("PORTFIRE_HOME", server.home);

  private static Shell portfire(
      Map<String, String> environment, String stdin, String... arguments) {
    return Shell.run(
        environment,
        stdin,
        Stream.concat(Stream.of(Host.launcher()), Stream.of(arguments)).toArray(String[]::new));
  }

  private Shell inShell(Map<String, String> environment, String script) {
    return Shell.run(environment, "", "bash", "-c", "set -o pipefail; " + script, Host.launcher());
  }

  /** Opening the jar would take a third of its time. */
  @Test
  void aPlainRunTakesAllItsClassesFromTheCache() {
    String loaded =
        portfire(
                Map.of("PORTFIRE_HOME", server.home, "PORTFIRE_JAVA_OPTIONS", "-Xlog:class+load"),
                "",
                "run",
                "-c",
                "print(1)")
            .succeeded();
    assertThat(loaded).contains("dev.portfire.cli.Main source: shared objects file");
    assertThat(loaded.lines().filter(line -> line.contains("portfire.jar"))).isEmpty();
  }

  @Test
  void usesTheDaemonOfItsHomeAndAddsNothing() {
    assertThat(
            portfire(
                home,
                "in é\n",
                "run",
                "-c",
                "import sys; print(input(), sys.argv[1:]); sys.exit('err')",
                "--",
                "-a",
                "@b",
                "é"))
        .isEqualTo(new Shell(1, "in é ['-a', '@b', 'é']\n", "err\n"));
  }

  @Test
  void usesADaemonByUrl(@TempDir Path empty) {
    Map<String, String> remote =
        new HashMap<>(
            Map.of(
                "PORTFIRE_HOME",
                empty.toString(),
                "PORTFIRE_URL",
                api.url() + "/",
                "PORTFIRE_KEY",
                api.key() + "\r\n"));
    Shell run =
        portfire(remote, "", "run", "--json", "-e", "A=b=c", "-l", "bash", "-c", "echo $A; exit 3");
    assertThat(run.status()).isEqualTo(3);
    assertThat(new Result(Api.parse(run.stdout())).exited(3).stdout()).isEqualTo("b=c\n");
    assertThat(empty).isEmptyDirectory();

    remote.put("PORTFIRE_KEY", "e2b_00");
    assertThat(portfire(remote, "", "run", "-c", ""))
        .isEqualTo(
            new Shell(
                125,
                "",
                "portfire: the daemon at "
                    + api.url()
                    + " does not accept the key. Set PORTFIRE_KEY to one that has not expired or"
                    + " been revoked\n"));
  }

  @Test
  void aFilesNameChoosesItsLanguage(@TempDir Path directory) throws IOException {
    Path script = Files.writeString(directory.resolve("é job.SH"), "\uFEFFecho \"$1\"\r\n");
    assertThat(portfire(home, "", "run", script.toString(), "one"))
        .isEqualTo(new Shell(0, "one\n", ""));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          124 | timed out          | timeout_ms=500 | while True: pass
          137 | out of memory      | memory_mib=16  | b'x' * (1 << 30)
          143 | ended by signal 15 | processes=1    | import os; os.kill(0, 15)
          125 | limits.timeout:    | timeout=1      | pass
          """)
  void exitStatuses(int status, String message, String limit, String code) {
    Shell run = portfire(home, "", "run", "--limit", limit, "-c", code);
    assertThat(run.status()).isEqualTo(status);
    assertThat(run.stderr()).startsWith("portfire: " + message);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "run",
        "run --nope",
        "run job.py -c 5",
        "run /no/such/file",
        "run /",
        "nope",
        "keys",
        "keys revoke e2b_00",
        "tenants create -",
        "runs list --from yesterday",
        "audit query --limit 0",
        "serve --listen 7411",
        "bench --samples 0"
      })
  void wrongCallsFailInOneLine(String arguments) {
    Shell run = portfire(home, "", arguments.split(" ", -1));
    assertThat(List.of(run.status(), run.stdout())).containsExactly(125, "");
    assertThat(run.stderr()).hasLineCount(1).startsWith("portfire: ");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "run",
        "serve",
        "setup",
        "bench",
        "doctor",
        "selftest",
        "keys",
        "tenants",
        "runs",
        "audit",
        "backup",
        "restore"
      })
  void hasHelp(String command) {
    assertThat(portfire(home, "", command, "--help").succeeded())
        .contains("Usage: portfire " + command);
  }

  @Test
  void anArgumentThatIsNotUtf8IsRefused() {
    assertThat(inShell(home, "\"$0\" run -c pass -- $'\\xff'").stderr()).contains("is not UTF-8");
  }

  @Test
  void anOperatorsDay() {
    assertThat(server.portfire("tenants create Day --vms 2 --ceiling timeout_ms=99000").succeeded())
        .matches("(?s)NAME .*\nday +2 .*timeout_ms=99000 +false +-");
    assertThat(server.portfire("tenants update day --vms 3").succeeded())
        .matches("(?s).*\nday +3 .*timeout_ms=99000.*");
    var client =
        new Api(
            api.url(),
            server.portfire("keys create --tenant day --name ci --scopes run,read").succeeded());
    String run =
        portfire(
                Map.of("PORTFIRE_URL", api.url(), "PORTFIRE_KEY", client.key()),
                "",
                "run",
                "--async",
                "-c",
                "print(7)")
            .succeeded();
    assertThat(
            new Result(Api.parse(server.portfire("runs get --wait " + run).succeeded())).stdout())
        .isEqualTo("7\n");
    assertThat(server.portfire("runs list --tenant day --status exited").succeeded())
        .hasLineCount(2)
        .contains(run);
    assertThat(server.portfire("runs usage --tenant day").succeeded()).matches("(?s).*\nday +1 .*");
    String key =
        Api.parse(server.portfire("keys list --tenant day --json").succeeded())
            .at("/keys/0/id")
            .asText();
    var renewed = new Api(api.url(), server.portfire("keys rotate " + key).succeeded());
    assertThat(Stream.of(client, renewed).map(each -> each.call("GET /v1/pool", "").statusCode()))
        .containsExactly(401, 200);
    server.portfire("keys revoke --cancel-runs " + key).succeeded();
    assertThat(
            server
                .portfire("audit export --tenant day --subject " + key)
                .succeeded()
                .lines()
                .map(line -> Api.parse(line).get("action").asText()))
        .containsExactly("key.created", "key.rotated", "key.revoked");
    assertThat(server.portfire("audit query --subject " + run).succeeded())
        .containsSubsequence("run.accepted", "run.ended", "exited");
    assertThat(server.portfire("audit verify").succeeded()).startsWith("intact");
  }

  @Test
  void theDoctorFailsAnEmulatedDaemon() {
    Shell doctor = server.portfire("doctor");
    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.stdout())
        .containsPattern("fail +daemon +ready, with isolation emulated\n +Fix: ");
  }

  @Test
  void streamsThroughADaemon() throws Exception {
    streams(home);
  }

  @Test
  void andWithoutOne() throws Exception {
    try (Server unstarted = Server.seeded()) {
      Map<String, String> alone = Map.of("PORTFIRE_HOME", unstarted.home);
      streams(alone);
      Shell run = portfire(alone, "", "run", "--json", "-c", "print(6*7)");
      assertThat(new Result(Api.parse(run.succeeded())).text("start")).isEqualTo("restored");
      assertThat(run.stderr()).hasLineCount(1).contains("emulated");
    }
  }

  private void streams(Map<String, String> environment) throws Exception {
    Process process =
        Shell.builder(
                environment,
                Host.launcher(),
                "run",
                "-c",
                "print(input() * 2, flush=True); print(input())")
            .start();
    try (var in = new PrintStream(process.getOutputStream(), true, UTF_8);
        BufferedReader out = process.inputReader(UTF_8)) {
      in.println("ab");
      assertThat(out.readLine()).isEqualTo("abab");
      in.println("c");
      assertThat(out.readLine()).isEqualTo("c");
      assertThat(process.waitFor(Host.PATIENCE)).as("it ends while stdin is still open").isTrue();
      assertThat(process.exitValue()).isZero();
    }
    assertThat(inShell(environment, "seq 500000 | \"$0\" run -l bash -c 'tail -n 1'").succeeded())
        .isEqualTo("500000");
    assertThat(inShell(environment, "\"$0\" run -l bash -c 'wc -c' <&-").succeeded())
        .isEqualTo("0");
    assertThat(inShell(environment, "\"$0\" run -l bash -c yes | head -n 1").status())
        .isEqualTo(141);

    Process endless =
        Shell.builder(
                environment,
                Host.launcher(),
                "run",
                "--limit",
                "timeout_ms=3000000",
                "-c",
                "print(flush=True); input()")
            .start();
    assertThat(endless.getInputStream().read()).isEqualTo('\n');
    endless.toHandle().destroy();
    assertThat(endless.waitFor()).isIn(125, 143);
  }
}
