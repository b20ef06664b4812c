package dev.portfire.cli;

import dev.portfire.model.Text;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The command line's grammar. */
@Command(
    name = "portfire",
    description = "Runs untrusted code in a fresh microVM per task.",
    footer =
        "%nTry: portfire run -c 'print(6*7)'%nSettings come from portfire.conf and from variables"
            + " such as PORTFIRE_HOME: see docs/settings.md.")
final class Commands {
  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = CommandLine.ScopeType.INHERIT,
      description = "Shows this help.")
  boolean help;

  @Option(names = "--version", versionHelp = true, description = "Shows the version.")
  boolean version;

  /** Reading a command's annotations takes time, which a run need not spend on the others. */
  private static List<Class<?>> commandsFor(String... arguments) {
    return switch (arguments.length > 0 ? arguments[0] : "") {
      case "run" -> List.of(RunCommand.class);
      case "exec" -> List.of(ExecCommand.class);
      case "cp" -> List.of(CopyCommand.class);
      case "mcp" -> List.of(McpCommand.class);
      default ->
          List.of(
              RunCommand.class,
              SandboxesCommand.class,
              ExecCommand.class,
              ShellCommand.class,
              CopyCommand.class,
              FilesCommand.class,
              CellCommand.class,
              ContextsCommand.class,
              TemplateCommand.class,
              LanguagesCommand.class,
              StorageCommands.SnapshotsCommand.class,
              StorageCommands.VolumesCommand.class,
              StorageCommands.StorageCommand.class,
              ServeCommand.class,
              McpCommand.class,
              SetupCommand.class,
              DoctorCommand.class,
              StatusCommands.PoolCommand.class,
              StatusCommands.IsolationCommand.class,
              StatusCommands.WhoamiCommand.class,
              SelftestCommand.class,
              TenantsCommand.class,
              KeysCommand.class,
              RunsCommand.class,
              ReplayCommand.class,
              CalibrateCommand.class,
              LimitsCommand.class,
              VerifyCommand.class,
              VerifyCommand.KeyCommand.class,
              StoredCommands.Policies.class,
              StoredCommands.Secrets.class,
              StoredCommands.Tools.class,
              ApprovalsCommand.class,
              WebhookCommand.class,
              GrantsCommand.class,
              AuditCommand.class,
              HostCommand.class,
              StoreCommand.class,
              BackupCommand.class,
              BackupCommand.Restore.class,
              BenchCommand.class,
              CompletionCommand.class,
              ManualCommand.class);
    };
  }

  static int execute(String... arguments) {
    return grammar(arguments).execute(arguments);
  }

  /** With at least the command that these arguments begin with. */
  static CommandLine grammar(String... arguments) {
    // We take no dates or SQL types, and looking for their converters slows every start.
    System.setProperty("picocli.converters.excludes", "java.(time|sql).*");
    var commands = new CommandLine(new Commands());
    commandsFor(arguments).forEach(commands::addSubcommand);
    commands
        .getCommandSpec()
        .version("portfire " + Commands.class.getPackage().getImplementationVersion());
    return commands
        .setExpandAtFiles(false)
        .setAllowSubcommandsAsOptionParameters(true)
        .setParameterExceptionHandler(
            (failure, _) ->
                Main.fail(
                    // Passing it on as a Throwable would make every client open the jar, to verify
                    // that.
                    Text.printable(String.valueOf(failure.getMessage()), 300)
                        + ". See: "
                        + failure.getCommandLine().getCommandSpec().qualifiedName()
                        + " --help"))
        .setExecutionExceptionHandler((failure, _, _) -> Main.fail(failure));
  }
}
