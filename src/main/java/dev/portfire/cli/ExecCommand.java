package dev.portfire.cli;

import dev.portfire.model.SetupException;
import java.io.IOException;
import java.io.InputStream;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "exec",
    header = "Runs a command in a sandbox, streaming its stdin and output.",
    customSynopsis = "portfire exec [OPTIONS] ID (-c SCRIPT | -- COMMAND...)",
    description = "It exits as portfire run does.%n")
final class ExecCommand implements Callable<Integer> {
  private static final int SIGKILL = 9;

  /** Who a process is, and where. */
  static final class Identity {
    @Option(
        names = {"-u", "--user"},
        paramLabel = "NAME",
        description = "Default: user.")
    @Nullable String user;

    @Option(names = "--cwd", paramLabel = "PATH", description = "Default: the user's home.")
    @Nullable String cwd;

    @Option(
        names = {"-e", "--env"},
        paramLabel = "NAME=VALUE",
        description = "A variable for it. It gets none of yours.")
    Map<String, String> env = new LinkedHashMap<>();

    Map<String, @Nullable Object> with(@Nullable Object... more) {
      Map<String, @Nullable Object> fields = Trees.of(more);
      fields.putAll(Trees.of("user", user, "cwd", cwd, "env", env));
      return fields;
    }
  }

  @Parameters(index = "0", paramLabel = "ID", hidden = true)
  String id = "";

  @Parameters(index = "1..*", paramLabel = "COMMAND", hidden = true)
  @Nullable List<String> command;

  @Option(
      names = "-c",
      paramLabel = "SCRIPT",
      description = "A script for bash, in place of COMMAND.")
  @Nullable String script;

  @Mixin Identity identity = new Identity();

  @Option(
      names = "--limit",
      paramLabel = "NAME=NUMBER",
      description = "timeout_ms or output_bytes.")
  Map<String, Long> limits = new LinkedHashMap<>();

  @Option(
      names = {"-b", "--background"},
      description = "Prints its pid and returns. See: portfire sandboxes logs")
  boolean background;

  @Option(
      names = "--json",
      description = "Prints the result as JSON, in place of the output. It gets no stdin.")
  boolean json;

  @Override
  public Integer call() throws IOException {
    if ((command == null) == (script == null)) {
      throw new SetupException("give -c SCRIPT, or a COMMAND after --. See: portfire exec --help");
    }
    if (!Set.of("timeout_ms", "output_bytes").containsAll(limits.keySet())) {
      throw new SetupException(
          "--limit takes timeout_ms and output_bytes here. The others are the sandbox's");
    }
    RemoteService daemon = RemoteService.require();
    Map<String, @Nullable Object> request =
        identity.with("command", command, "shell", script, "background", background);
    request.putAll(limits);
    if (json) {
      Map<String, Object> result =
          daemon.call("POST", SandboxesCommand.path(id) + "/processes", request);
      Output.asJson(result);
      return background ? 0 : Ending.report(result, _ -> {});
    }
    if (background) {
      System.out.println(
          daemon.call("POST", SandboxesCommand.path(id) + "/processes", request).get("pid"));
      return Output.finish();
    }
    Optional<InputStream> stdin = Terminal.standardInput();
    request.put("stdin_open", stdin.isPresent());
    var terminal = new Terminal(stdin, false);
    var process = new RemoteProcess(daemon, id, terminal);
    return process.run(request, SIGKILL, () -> terminal.forwardInput(process::write));
  }
}
