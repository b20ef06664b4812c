package dev.portfire.cli;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "tenants", header = "Creates, lists, changes and deletes tenants.")
final class TenantsCommand {
  private static final List<String> COLUMNS =
      List.of(
          "name",
          "quota.vms",
          "quota.memory_mib",
          "quota.requests_per_second",
          "quota.stored_mib",
          "quota.disk_mib",
          "quota.ceilings",
          "dedicated",
          "min_isolation");

  /** What can be set. */
  static final class Terms {
    @Parameters(paramLabel = "NAME")
    String name = "";

    @Option(
        names = "--vms",
        paramLabel = "N",
        description = "Runs and running sandboxes at once. At first, 16.")
    @Nullable Long vms;

    @Option(
        names = "--memory-mib",
        paramLabel = "N",
        description = "The sum of their memory_mib. At first, 8192.")
    @Nullable Long memoryMib;

    @Option(names = "--requests-per-second", paramLabel = "N", description = "At first, 100.")
    @Nullable Long rate;

    @Option(
        names = "--stored-mib",
        paramLabel = "N",
        description = "Stored code and output. At first, 10240.")
    @Nullable Long storedMib;

    @Option(
        names = "--disk-mib",
        paramLabel = "N",
        description = "Sandboxes, snapshots and volumes. At first, 102400.")
    @Nullable Long diskMib;

    @Option(
        names = "--ceiling",
        paramLabel = "LIMIT=N",
        description = "A lower ceiling, such as timeout_ms=60000. -1 removes one.")
    Map<String, Long> ceilings = new TreeMap<>();

    @Option(
        names = "--dedicated",
        negatable = true,
        description = "Gives it images and snapshots of its own, and so no warm pool.")
    @Nullable Boolean dedicated;

    @Option(
        names = "--min-isolation",
        paramLabel = "LEVEL",
        description = "None of its code runs with less. At first, none.")
    @Nullable String minIsolation;

    Map<String, @Nullable Object> fields() {
      return Trees.of(
          "name",
          name,
          "dedicated",
          dedicated,
          "min_isolation",
          minIsolation,
          "quota",
          Trees.of(
              "vms",
              vms,
              "memory_mib",
              memoryMib,
              "requests_per_second",
              rate,
              "stored_mib",
              storedMib,
              "disk_mib",
              diskMib,
              "ceilings",
              ceilings));
    }
  }

  @Command(
      name = "create",
      header = "Makes a tenant. Give it a key with: portfire keys create --tenant NAME")
  int create(@Mixin Terms terms, @Mixin Output output) throws IOException {
    return output.row(RemoteService.require().call("POST", "/v1/tenants", terms.fields()), COLUMNS);
  }

  @Command(name = "list", header = "Lists the tenants, with their quotas.")
  int list(@Mixin Output output) throws IOException {
    Map<String, Object> reply = RemoteService.require().call("GET", "/v1/tenants", Map.of());
    return output.table(reply, Trees.list(reply, "tenants"), COLUMNS);
  }

  @Command(name = "get", header = "Shows one, with its quota.")
  int get(@Parameters(paramLabel = "NAME") String name, @Mixin Output output) throws IOException {
    return output.row(
        RemoteService.require().call("GET", "/v1/tenants/" + RemoteService.escape(name), Map.of()),
        COLUMNS);
  }

  @Command(name = "update", header = "Changes what is given, and keeps the rest.")
  int update(@Mixin Terms terms, @Mixin Output output) throws IOException {
    return output.row(
        RemoteService.require()
            .call("POST", "/v1/tenants/" + RemoteService.escape(terms.name), terms.fields()),
        COLUMNS);
  }

  @Command(
      name = "delete",
      header =
          "Ends a tenant, with its keys, runs, sandboxes and volumes. Its name is never used"
              + " again.")
  int delete(@Parameters(paramLabel = "NAME") String name, @Mixin Output output)
      throws IOException {
    return output.row(
        RemoteService.require()
            .call("DELETE", "/v1/tenants/" + RemoteService.escape(name), Map.of()),
        COLUMNS);
  }

  @Command(name = "halt", header = "Cancels a tenant's runs, and kills its running sandboxes.")
  int halt(
      @Parameters(paramLabel = "NAME") String name,
      @Option(names = "--paused", description = "Also kills those that are paused.") boolean paused,
      @Mixin Output output)
      throws IOException {
    return output.row(
        RemoteService.require()
            .call(
                "POST",
                "/v1/tenants/" + RemoteService.escape(name) + "/halt",
                Map.of("paused", paused)),
        List.of("tenant", "sandboxes"));
  }
}
