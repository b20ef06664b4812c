package dev.portfire.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "manual",
    header = "Writes the man pages into a directory.",
    description = "The package installs them.")
final class ManualCommand implements Callable<Integer> {
  private static final String ABOUT_ALL =
      """
      .SH ENVIRONMENT
      .TP
      .BR PORTFIRE_URL ", " PORTFIRE_KEY
      The daemon to call, and the key to call it with.
      By default they are those of the daemon that serves the home.
      .TP
      .B PORTFIRE_HOME
      The directory with all the state.
      .TP
      .B NO_COLOR
      Unless it is empty, nothing is printed in colour.
      .SH "EXIT STATUS"
      125 for a failure of Portfire's own.
      Otherwise 0, unless the command's page says more.
      .SH FILES
      .TP
      .I /etc/portfire/portfire.conf
      The service's settings.
      .TP
      .I /usr/share/doc/portfire/
      The guides.
      """;

  @Spec @Nullable CommandSpec spec;

  @Parameters(paramLabel = "DIRECTORY")
  Path directory = Path.of("");

  @Override
  public Integer call() throws IOException {
    CommandSpec root = requireNonNull(spec).root();
    Files.createDirectories(directory);
    var index = new StringBuilder(top(root, String.join(" ", root.usageMessage().description())));
    index.append(".SH SYNOPSIS\n.B portfire\n.I COMMAND\n[\\fIOPTIONS\\fR]\n.SH COMMANDS\n");
    for (CommandSpec command : below(root)) {
      index.append(
          ".TP\n.BR portfire-%s (1)\n%s\n".formatted(command.name(), roff(summary(command))));
      Files.writeString(directory.resolve("portfire-" + command.name() + ".1"), page(command));
    }
    Files.writeString(directory.resolve("portfire.1"), index + ABOUT_ALL);
    return 0;
  }

  private static List<CommandSpec> below(CommandSpec command) {
    return command.subcommands().values().stream()
        .map(CommandLine::getCommandSpec)
        .distinct()
        .toList();
  }

  private static String summary(CommandSpec command) {
    return String.join(" ", command.usageMessage().header());
  }

  private static String top(CommandSpec command, String summary) {
    String name = command.qualifiedName("-");
    return ".TH %s 1 \"\" \"%s\" \"Portfire\"\n.SH NAME\n%s \\- %s\n"
        .formatted(name.toUpperCase(Locale.ROOT), command.root().version()[0], name, roff(summary));
  }

  private static String page(CommandSpec command) {
    var page = new StringBuilder(top(command, summary(command)));
    page.append(".SH SYNOPSIS\n").append(usage(command));
    for (CommandSpec verb : below(command)) {
      page.append(".SS %s\n%s\n.PP\n%s".formatted(verb.name(), roff(summary(verb)), usage(verb)));
    }
    return page + ".SH \"SEE ALSO\"\n.BR portfire (1)\n";
  }

  private static String usage(CommandSpec command) {
    var help =
        new CommandLine.Help(
            command, CommandLine.Help.defaultColorScheme(CommandLine.Help.Ansi.OFF));
    var text = new StringBuilder(".nf\n" + roff(help.synopsis(0)) + "\n.fi\n");
    for (String paragraph : command.usageMessage().description()) {
      text.append(".PP\n").append(roff(paragraph.formatted())).append('\n');
    }
    for (ArgSpec argument :
        Stream.<ArgSpec>concat(command.positionalParameters().stream(), command.options().stream())
            .toList()) {
      if (!argument.hidden() && !argument.inherited() && argument.description().length > 0) {
        String names =
            argument instanceof OptionSpec option ? String.join(", ", option.names()) : "";
        String value = argument.arity().max() > 0 ? argument.paramLabel() : "";
        text.append(
            ".TP\n\\fB%s\\fR%s\\fI%s\\fR\n%s\n"
                .formatted(
                    roff(names),
                    names.isEmpty() ? "" : " ",
                    roff(value),
                    roff(String.join(" ", argument.description()))));
      }
    }
    return text.toString();
  }

  private static String roff(String text) {
    return text.strip()
        .replace("\\", "\\e")
        .replace("-", "\\-")
        .replace("'", "\\(aq")
        .replaceAll("(?m)^\\.", "\\\\&.");
  }
}
