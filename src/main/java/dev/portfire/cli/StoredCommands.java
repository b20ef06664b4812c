package dev.portfire.cli;

import static java.util.Objects.requireNonNullElse;

import java.io.Console;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What the commands for policies, secrets and tools have in common. */
abstract class StoredCommands {
  /** Whose. */
  static final class Owner {
    @Option(names = "--tenant", paramLabel = "NAME", description = "Default: your own.")
    @Nullable String tenant;

    Map<String, Object> addTo(Map<String, Object> fields) {
      Documents.add(fields, "tenant", tenant);
      return fields;
    }

    Map<String, Object> fields() {
      return addTo(new HashMap<>());
    }
  }

  private final String plural;
  private final List<String> columns;

  StoredCommands(String plural, String... columns) {
    this.plural = plural;
    this.columns = List.of(columns);
  }

  private Map<String, Object> call(String method, String name, Map<String, Object> fields)
      throws IOException {
    return RemoteService.require()
        .call(method, "/v1/" + plural + "/" + RemoteService.escape(name), fields);
  }

  int put(String name, Map<String, Object> fields, Owner owner, Output output) throws IOException {
    return output.row(call("PUT", name, owner.addTo(fields)), columns);
  }

  @Command(name = "list", header = "Lists them.")
  int list(@Mixin Owner owner, @Mixin Output output) throws IOException {
    Map<String, Object> reply =
        RemoteService.require().call("GET", "/v1/" + plural, owner.fields());
    return output.table(reply, Trees.list(reply, plural), columns);
  }

  @Command(name = "get", header = "Prints one as JSON.")
  int get(@Parameters(paramLabel = "NAME") String name, @Mixin Owner owner, @Mixin Output always)
      throws IOException {
    return Output.asJson(call("GET", name, owner.fields()));
  }

  @Command(name = "delete", header = "Deletes one. Runs that have been accepted keep it.")
  int delete(@Parameters(paramLabel = "NAME") String name, @Mixin Owner owner, @Mixin Output output)
      throws IOException {
    return output.row(call("DELETE", name, owner.fields()), columns);
  }

  @Command(
      name = "policies",
      header = "Sets, lists and deletes policies: what a run may do, under a name.")
  static final class Policies extends StoredCommands {
    Policies() {
      super("policies", "name", "network.allow", "network.deny", "secrets", "tools", "approval");
    }

    @Command(
        name = "check",
        header = "Tells whether a request would pass under a policy. Nothing is sent.",
        description = "It exits with 1 if it would not.")
    int check(
        @Parameters(index = "0", paramLabel = "NAME") String name,
        @Parameters(index = "1", paramLabel = "URL") String url,
        @Option(
                names = {"-X", "--method"},
                paramLabel = "METHOD",
                description = "Default: GET.")
            @Nullable String method,
        @Mixin Owner owner,
        @Mixin Output output)
        throws IOException {
      Map<String, Object> ruling =
          RemoteService.require()
              .call(
                  "POST",
                  "/v1/policy-check",
                  Trees.of("tenant", owner.tenant, "policy", name, "url", url, "method", method));
      output.row(ruling, List.of("allowed", "approval", "target", "reason"));
      return Boolean.TRUE.equals(ruling.get("allowed")) ? 0 : 1;
    }

    @Command(name = "set", header = "Makes or replaces a policy.")
    int set(
        @Parameters(index = "0", paramLabel = "NAME") String name,
        @Parameters(
                index = "1",
                arity = "0..1",
                paramLabel = "FILE",
                description = "The policy as JSON, or - for stdin.")
            @Nullable Path file,
        @Mixin Allowances allowances,
        @Mixin WatchOptions.Demanded watch,
        @Mixin Owner owner,
        @Mixin Output output)
        throws IOException {
      return put(name, watch.addTo(allowances.addTo(Documents.read(file))), owner, output);
    }
  }

  @Command(name = "secrets", header = "Sets, lists and deletes secrets. A value is never shown.")
  static final class Secrets extends StoredCommands {
    Secrets() {
      super("secrets", "name", "hosts", "header", "plain", "vault", "file", "credential", "aws");
    }

    @Command(
        name = "set",
        header = "Makes or replaces a secret.",
        description =
            "The value is read from stdin, unless an option says where the daemon finds it.")
    int set(
        @Parameters(
                paramLabel = "NAME",
                description = "Also the variable that programs find it in.")
            String name,
        @Option(names = "--host", paramLabel = "HOST", description = "Where it may be sent.")
            @Nullable List<String> hosts,
        @Option(
                names = "--header",
                paramLabel = "NAME",
                description = "The header that may carry it. Default: Authorization.")
            @Nullable String header,
        @Option(
                names = "--plain",
                description = "Gives programs the value itself, and masks it in their output.")
            @Nullable Boolean plain,
        @Option(
                names = "--vault",
                paramLabel = "MOUNT/PATH#FIELD",
                description = "In Vault's KV version 2.")
            @Nullable String vault,
        @Option(names = "--file", paramLabel = "PATH", description = "A file on the daemon's host.")
            @Nullable String file,
        @Option(
                names = "--credential",
                paramLabel = "NAME",
                description = "One of the service's systemd credentials.")
            @Nullable String credential,
        @Option(
                names = "--aws",
                paramLabel = "NAME[#FIELD]",
                description = "In AWS Secrets Manager.")
            @Nullable String aws,
        @Mixin Owner owner,
        @Mixin Output output)
        throws IOException {
      Map<String, Object> fields = new HashMap<>();
      Trees.of(
              "hosts",
              hosts,
              "header",
              header,
              "plain",
              plain,
              "vault",
              vault,
              "file",
              file,
              "credential",
              credential,
              "aws",
              aws)
          .forEach((field, value) -> Documents.add(fields, field, value));
      if (vault == null && file == null && credential == null && aws == null) {
        fields.put("value", value());
      }
      return put(name, fields, owner, output);
    }

    /** Not from an argument, which every user of the host could see. */
    @SuppressWarnings("SystemConsoleNull") // it is null where there is no terminal
    private static String value() throws IOException {
      Console console = System.console();
      if (console != null && console.isTerminal()) {
        return new String(requireNonNullElse(console.readPassword("Value: "), new char[0]));
      }
      return Documents.text(Path.of("-"));
    }
  }

  @Command(name = "tools", header = "Registers, lists and deletes tools.")
  static final class Tools extends StoredCommands {
    Tools() {
      super("tools", "name", "url", "calls_per_minute", "approval", "description");
    }

    @Command(name = "set", header = "Registers or replaces a tool.")
    int set(
        @Parameters(index = "0", paramLabel = "NAME") String name,
        @Parameters(
                index = "1",
                paramLabel = "FILE",
                description = "The tool as JSON, or - for stdin.")
            Path file,
        @Mixin Owner owner,
        @Mixin Output output)
        throws IOException {
      return put(name, Documents.read(file), owner, output);
    }
  }
}
