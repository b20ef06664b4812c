package dev.portfire.cli;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "grants", header = "Sets and shows the most that a tenant may reach.")
final class GrantsCommand {
  @Command(name = "set", header = "Replaces a tenant's whole grant.")
  int set(
      @Parameters(index = "0", paramLabel = "TENANT") String tenant,
      @Parameters(
              index = "1",
              arity = "0..1",
              paramLabel = "FILE",
              description = "The grant as JSON, or - for stdin.")
          @Nullable Path file,
      @Mixin NetworkOptions network,
      @Option(
              names = "--allow-private",
              paramLabel = "RANGE",
              description = "Addresses that are not public, like 10.1.0.0/16:5432.")
          @Nullable List<String> ranges,
      @Option(
              names = "--ca-file",
              paramLabel = "FILE",
              description = "More authorities for servers' certificates, in PEM.")
          @Nullable Path authorities,
      @Option(
              names = "--directory",
              paramLabel = "PATH",
              description = "What the tool read_file may read on the daemon's host.")
          @Nullable List<String> directories,
      @Option(names = "--approval", description = "Every run waits for a human's approval.")
          @Nullable Boolean approval,
      @Option(names = "--root", description = "Its sandboxes, templates and builds may have root.")
          @Nullable Boolean root,
      @Mixin WatchOptions.Demanded watch,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> fields = Documents.read(file);
    network.addTo(watch.addTo(fields));
    Documents.add(fields, "allow_private", ranges);
    Documents.add(
        fields, "upstream_cas", authorities == null ? null : List.of(Documents.text(authorities)));
    Documents.add(fields, "directories", directories);
    Documents.add(fields, "approval", approval);
    Documents.add(fields, "root", root);
    return output.row(
        RemoteService.require().call("PUT", "/v1/grants/" + RemoteService.escape(tenant), fields),
        List.of(
            "tenant",
            "network.allow",
            "network.deny",
            "allow_private",
            "directories",
            "approval",
            "root",
            "watch.on_anomaly"));
  }

  @Command(name = "get", header = "Prints a tenant's grant as JSON.")
  int get(@Parameters(paramLabel = "TENANT") String tenant, @Mixin Output always)
      throws IOException {
    return Output.asJson(
        RemoteService.require()
            .call("GET", "/v1/grants/" + RemoteService.escape(tenant), Map.of()));
  }
}
