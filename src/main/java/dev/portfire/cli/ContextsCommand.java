package dev.portfire.cli;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "contexts",
    header = "Manages a sandbox's interpreters, which keep their state between cells.",
    description =
        "Each language has a default one under its own name. Run code in one with: portfire cell.")
final class ContextsCommand {
  private static final List<String> COLUMNS = List.of("id", "language", "cwd", "user");

  /** The context that a command is about. */
  static final class Chosen {
    @Mixin SandboxesCommand.One sandbox = new SandboxesCommand.One();

    @Parameters(index = "1", paramLabel = "CONTEXT")
    String context = "";

    int change(String method, String verb) throws IOException {
      return sandbox.output.row(
          sandbox.call(method, "/contexts/" + RemoteService.escape(context) + verb, Map.of()),
          COLUMNS);
    }
  }

  @Command(name = "list", header = "Lists a sandbox's.")
  int list(@Mixin SandboxesCommand.One sandbox) throws IOException {
    Map<String, Object> reply = sandbox.call("GET", "/contexts", Map.of());
    return sandbox.output.table(reply, Trees.list(reply, "contexts"), COLUMNS);
  }

  @Command(name = "create", header = "Makes one, and prints its id.")
  int create(
      @Mixin SandboxesCommand.One sandbox,
      @Option(
              names = {"-l", "--language"},
              paramLabel = "NAME",
              description = "Default: python.")
          @Nullable String language,
      @Option(names = "--cwd", paramLabel = "PATH", description = "Default: the user's home.")
          @Nullable String cwd,
      @Option(
              names = {"-u", "--user"},
              paramLabel = "NAME",
              description = "Default: user.")
          @Nullable String user)
      throws IOException {
    Map<String, Object> context =
        sandbox.call("POST", "/contexts", Trees.of("language", language, "cwd", cwd, "user", user));
    System.out.println(sandbox.output.json ? Trees.line(context) : context.get("id"));
    return Output.finish();
  }

  @Command(name = "interrupt", header = "Interrupts its cell, and keeps its state.")
  int interrupt(@Mixin Chosen chosen) throws IOException {
    return chosen.change("POST", "/interrupt");
  }

  @Command(name = "restart", header = "Ends its cell, and forgets its state.")
  int restart(@Mixin Chosen chosen) throws IOException {
    return chosen.change("POST", "/restart");
  }

  @Command(name = "delete", header = "Deletes one. A default one is only restarted.")
  int delete(@Mixin Chosen chosen) throws IOException {
    return chosen.change("DELETE", "");
  }
}
