package dev.portfire.cli;

import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.util.Arrays;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The portfire command. */
@Command(
    name = "portfire",
    description = "Runs untrusted code in a fresh microVM per task.",
    subcommands = {RunCommand.class, ServeCommand.class, SetupCommand.class, BenchCommand.class},
    footer =
        "%nTry: portfire run -c 'print(6*7)'%nSettings are variables, such as PORTFIRE_HOME: see"
            + " docs/settings.md.")
public final class Main {
  /** The exit status for every failure of our own, so that it is not taken for the program's. */
  static final int FAILURE = 125;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Shows this help.")
  boolean help;

  @Option(names = "--version", versionHelp = true, description = "Shows the version.")
  boolean version;

  public static void main(String[] arguments) {
    System.exit(commandLine().execute(arguments));
  }

  static CommandLine commandLine() {
    // We take no dates or SQL types, and looking for their converters slows every start.
    System.setProperty("picocli.converters.excludes", "java.(time|sql).*");
    CommandLine commands =
        new CommandLine(new Main())
            .setExpandAtFiles(false)
            .setAllowSubcommandsAsOptionParameters(true)
            .setParameterExceptionHandler(
                (failure, _) ->
                    fail(
                        Text.printable(Text.cause(failure), 300)
                            + ". See: "
                            + failure.getCommandLine().getCommandSpec().qualifiedName()
                            + " --help"))
            .setExecutionExceptionHandler(
                (failure, _, _) ->
                    switch (failure) {
                      case IOException _, SetupException _, Refusal _, InvalidPathException _ ->
                          fail(Text.cause(failure));
                      default ->
                          fail(
                              "internal error: "
                                  + failure
                                  + " at "
                                  + Arrays.toString(failure.getStackTrace()));
                    });
    commands
        .getCommandSpec()
        .version("portfire " + Main.class.getPackage().getImplementationVersion());
    return commands;
  }

  static int fail(String message) {
    say(message);
    return FAILURE;
  }

  static void say(String message) {
    System.err.println("portfire: " + message);
  }
}
