package dev.portfire.cli;

import dev.portfire.model.Limit;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "limits", header = "Sets and lists the limits of runs that ask for none.")
final class LimitsCommand {
  private static final List<String> COLUMNS = List.of("template", "label", "limits");

  /** Without the limits that it leaves alone. */
  private static Map<String, @Nullable Object> brief(Object entry) {
    Map<String, Object> limits = new LinkedHashMap<>();
    for (Limit limit : Limit.values()) {
      Trees.at(entry, "limits." + limit.word()).ifPresent(value -> limits.put(limit.word(), value));
    }
    return Trees.of(
        "template",
        Trees.at(entry, "template").orElse(null),
        "label",
        Trees.at(entry, "label").orElse(null),
        "limits",
        limits);
  }

  @Command(
      name = "list",
      header = "Lists a tenant's. The first that fits a run and has a limit gives it.")
  int list(@Mixin StorageCommands.Whose owner, @Mixin Output output) throws IOException {
    Map<String, Object> reply =
        Workshop.find().call("ListDefaultLimits", Trees.of("tenant", owner.tenant));
    return output.table(
        reply, Trees.list(reply, "defaults").stream().map(LimitsCommand::brief).toList(), COLUMNS);
  }

  @Command(
      name = "set",
      header = "Replaces those for a kind of run. With no limit, it removes them.")
  int set(
      @Parameters(
              arity = "0..*",
              paramLabel = "NAME=NUMBER",
              description = "Such as timeout_ms=5000.")
          @Nullable List<String> pairs,
      @Option(
              names = {"-t", "--template"},
              paramLabel = "NAME",
              description = "Only for its runs.")
          @Nullable String template,
      @Option(
              names = "--label",
              paramLabel = "NAME=VALUE",
              description = "Only for runs with this in their metadata.")
          @Nullable String label,
      @Mixin StorageCommands.Whose owner,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> reply =
        Workshop.find()
            .call(
                "PutDefaultLimits",
                Trees.of(
                    "tenant",
                    owner.tenant,
                    "template",
                    template,
                    "label",
                    label,
                    "limits",
                    pairs == null ? null : numbers(pairs)));
    return output.table(reply, List.of(brief(reply)), COLUMNS);
  }

  private static Map<String, Long> numbers(List<String> pairs) {
    Map<String, Long> limits = new LinkedHashMap<>();
    for (String pair : pairs) {
      String[] parts = pair.split("=", 2);
      if (!pair.matches("\\w+=[0-9]{1,18}")
          || limits.put(parts[0], Long.valueOf(parts[1])) != null) {
        throw new SetupException(
            "give each limit once, as a whole number like timeout_ms=5000, not "
                + Text.quote(pair));
      }
    }
    return limits;
  }
}
