package dev.portfire.cli;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Option;

/** A network's rules on the command line. */
final class NetworkOptions {
  @Option(
      names = "--allow",
      paramLabel = "RULE",
      description = "Where it may connect, like api.example.com or 'GET https://example.com/v1/*'.")
  List<String> allow = new ArrayList<>();

  @Option(
      names = "--deny",
      paramLabel = "RULE",
      description = "Where it may not, whatever is allowed.")
  List<String> deny = new ArrayList<>();

  void addTo(Map<String, Object> fields) {
    if (allow.isEmpty() && deny.isEmpty()) {
      return;
    }
    Map<String, Object> network = new HashMap<>();
    Documents.add(network, "allow", allow);
    Documents.add(network, "deny", deny);
    Documents.add(fields, "network", network);
  }
}
