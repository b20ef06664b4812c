package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The command line as a person meets it, on a terminal. */
@Tag("emulated")
@Tag("forwarded")
class TerminalTest extends Gated {
  /**
   * Runs its arguments on a terminal, where at each prompt it types the next line of its stdin, or
   * ends it.
   */
  private static final String ON_A_TERMINAL =
      """
      import os, pty, sys
      answers = sys.stdin.buffer.readlines()
      pid, terminal = pty.fork()
      if not pid: os.execv(sys.argv[1], sys.argv[1:])
      seen, asked = b'', 0
      os.write(terminal, os.environb.get(b'AHEAD', b''))
      try:
          while True:
              seen += os.read(terminal, 65536)
              if seen.count(b'[yes/no/skip]') > asked:
                  os.write(terminal, answers[asked]) if asked < len(answers) else os.kill(pid, 15)
                  asked += 1
      except OSError: sys.stdout.buffer.write(seen)
      """;

  private static final String HOSTILE = "\033[2J\033]0;x\007\u009b\r\u202e\u3164";

  private String answersAhead = "";

  private Map<String, String> environment(Api as, String noColor) {
    return Map.of(
        "PORTFIRE_URL",
        api.url(),
        "PORTFIRE_KEY",
        as.key(),
        "TERM",
        "xterm",
        "AHEAD",
        answersAhead,
        "NO_COLOR",
        noColor);
  }

  private String onTerminal(Api as, String noColor, String answers, String arguments) {
    return Shell.run(
            environment(as, noColor),
            answers,
            ("python3\0-c\0"
                    + ON_A_TERMINAL
                    + "\0"
                    + Host.launcher()
                    + "\0"
                    + arguments.replace(' ', '\0'))
                .split("\0", -1))
        .succeeded()
        .replace("\r\n", "\n");
  }

  private Shell script(String script) {
    return Shell.run(
        environment(client, ""),
        "",
        "bash",
        "-ec",
        "p() { \"$0\" \"$@\"; }; " + script,
        Host.launcher());
  }

  @Test
  void onlyOurOwnColoursReachItAndNoneWithNoColor() {
    client.run(Api.bash("").with("metadata", Map.of("a", HOSTILE)));
    assertThat(onTerminal(client, "", "", "runs list"))
        .contains("\033[32mexited\033[0m")
        .doesNotContain("\033[2J");
    for (String command : List.of("runs list", "runs list --json")) {
      assertThat(onTerminal(client, "1", "", command)).matches("[\n -~]*").contains("u202e");
    }
    assertThat(script("p runs list").succeeded()).matches("[\n -~]*");
  }

  @Test
  void eachApprovalIsShownHarmlesslyAndAsked() {
    Api approver = api.newKey(tenant, "approve");
    List<String> runs = new ArrayList<>();
    for (int count = 1; count <= 4; count++) {
      runs.add(client.submit(Api.bash("#" + HOSTILE).with("approval", true)));
      int wanted = count;
      Host.eventually()
          .until(() -> approver.get("/v1/approvals").get("approvals").size() == wanted);
    }
    answersAhead = "y\ny"; // which is no answer
    assertThat(onTerminal(approver, "1", "\nYES\nno\n", "approvals review"))
        .matches("[\n -~]*")
        .containsPattern("(?i)\n\\| +\"code\" : \"#.u001b.2J.*u202e.u3164\"")
        .containsSubsequence("portfire: skipped", "portfire: approved", "portfire: rejected");
    client.await(runs.get(1)).exited(0);
    client.await(runs.get(2)).ended("rejected");
    assertThat(approver.get("/v1/approvals").findValuesAsText("run_id"))
        .containsExactly(runs.getFirst(), runs.getLast());
    api.halt(tenant);
  }

  @Test
  void longWorkShowsProgress() {
    String run = client.submit(Api.bash("sleep 3000").limit("timeout_ms", 3_000_000));
    Map<String, String> variables = environment(client, "1");
    String firstTick = ON_A_TERMINAL.replace("[yes/no/skip]", "waiting for the run: 1 s");
    assertThat(
            Shell.run(
                    variables,
                    "",
                    "python3",
                    "-c",
                    firstTick,
                    Host.launcher(),
                    "runs",
                    "get",
                    "--wait",
                    run)
                .stdout())
        .startsWith("\rportfire: waiting for the run: 1 s");
    api.halt(tenant);
  }

  @Test
  void bashCompletesCommandsAndOptions() {
    assertThat(
            script(
                    """
                    source <(p completion); set +e
                    try() { COMP_WORDS=(portfire "$@") COMP_CWORD=$# COMP_LINE="portfire $*"; _complete_portfire 2>&-; echo "${COMPREPLY[*]}"; }
                    try sandb; try sandboxes fo; try keys create --sc
                    """)
                .succeeded()
                .lines()
                .map(String::strip))
        .containsExactly("sandboxes", "fork", "--scopes");
    assertThat(script("p completion").succeeded())
        .as("file names still complete")
        .contains("-o default")
        .doesNotContain("+o default");
  }

  @Test
  void theStandingOfThingsAndWhatToDoAboutARefusal() {
    put("policies/p", "{'network': {'allow': ['api.test']}, 'approval': true}");
    Shell day =
        script(
            """
            p whoami; p pool; p isolation; p limits set -t base timeout_ms=99000 >&2; p limits list
            p policies check p https://api.test; p policies check p https://other.test || echo "refused $?"
            p keys list || p sandboxes get nosuch || :
            """);
    assertThat(day.succeeded())
        .containsPattern(tenant + " +\\w{20} +- +run,read,audit,gate,approve")
        .containsPattern("emulated +true")
        .containsPattern("base +- +timeout_ms=99000\n")
        .containsPattern("true +false +api.test:443.*The run itself needs an approval")
        .endsWith("no rule of the policy p allows it\nrefused 1");
    assertThat(day.stderr())
        .contains(
            "scope keys. See what this one has: portfire whoami", "See: portfire sandboxes list");
    assertThat(server.portfire("doctor --daemon").stdout())
        .containsPattern("fail +daemon +ready, with isolation emulated");
    assertThat(server.portfire("audit verify --daemon").succeeded()).startsWith("intact");
  }

  @Test
  void aSandboxsFilesAndCells() {
    Box box = Box.make(client, "");
    Shell day =
        script(
            """
            p files mkdir $ID a/b >&2; p files move $ID a/b $'a/\\e[2J' >&2; p files list $ID a; p files delete -r $ID a
            p exec --json $ID -c 'ls; exit 3' || echo "exited $?"
            context=$(p contexts create $ID -l bash); p cell $ID --context $context -c x=6
            p cell $ID --context $context -c 'echo $((x * 7)); false' || echo "failed $?"
            p contexts delete $ID $context >&2; p contexts list $ID | wc -l
            """
                .replace("$ID", box.id()));
    box.ask("DELETE", "");
    assertThat(day.succeeded())
        .contains("/home/user/a/\\u001b[2J", "\"stdout\":\"\"")
        .endsWith("exited 3\n42\nfailed 1\n5");
  }
}
