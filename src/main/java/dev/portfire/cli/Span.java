package dev.portfire.cli;

import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A range of time on the command line. */
final class Span {
  @Option(
      names = "--from",
      paramLabel = "TIME",
      description = "Like 2030-01-31 (in UTC) or 2030-01-31T12:00:00Z.")
  @Nullable String from;

  @Option(names = "--to", paramLabel = "TIME", description = "Not included.")
  @Nullable String to;

  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      description = "Default: all that the key may see.")
  @Nullable String tenant;

  Map<String, @Nullable Object> with(@Nullable Object... more) {
    Map<String, @Nullable Object> fields = Trees.of(more);
    fields.putAll(Trees.of("from", from, "to", to, "tenant", tenant));
    return fields;
  }
}
