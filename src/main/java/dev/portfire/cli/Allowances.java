package dev.portfire.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What a run, or a policy, may do beyond its VM. */
final class Allowances {
  @Mixin NetworkOptions network = new NetworkOptions();

  @Option(names = "--secret", paramLabel = "NAME", description = "A secret that it may use.")
  List<String> secrets = new ArrayList<>();

  @Option(names = "--tool", paramLabel = "NAME", description = "A tool that it may call.")
  List<String> tools = new ArrayList<>();

  @Option(
      names = "--approval",
      description = "A run waits for a human's approval before it starts.")
  @Nullable Boolean approval;

  Map<String, Object> addTo(Map<String, Object> fields) {
    network.addTo(fields);
    Documents.add(fields, "secrets", secrets);
    Documents.add(fields, "tools", tools);
    Documents.add(fields, "approval", approval);
    return fields;
  }
}
