package dev.portfire.cli;

import dev.portfire.model.SetupException;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "keys", header = "Creates, lists, rotates and revokes API keys.")
final class KeysCommand {
  private static final List<String> COLUMNS =
      List.of("id", "tenant", "name", "scopes", "created_at", "expires_at", "revoked_at");

  @Command(
      name = "create",
      header = "Makes a key, and prints its secret: the only time that it is shown.")
  int create(
      @Option(names = "--tenant", paramLabel = "NAME", description = "Default: your own.")
          @Nullable String tenant,
      @Option(names = "--name", paramLabel = "LABEL", description = "What the key is for.")
          @Nullable String name,
      @Option(
              names = "--scopes",
              split = ",",
              paramLabel = "SCOPE",
              description =
                  "Of run, read, keys, audit, gate, approve, templates, metrics and admin. Default:"
                      + " run,read.")
          @Nullable List<String> scopes,
      @Option(
              names = "--expires",
              paramLabel = "TIME",
              description = "Like 2030-01-31 or 2030-01-31T12:00:00Z.")
          @Nullable String expires,
      @Mixin Output output)
      throws IOException {
    return showSecret(
        output,
        RemoteService.require()
            .call(
                "POST",
                "/v1/keys",
                Trees.of("tenant", tenant, "name", name, "scopes", scopes, "expires_at", expires)));
  }

  @Command(name = "list", header = "Lists a tenant's keys.")
  int list(
      @Option(names = "--tenant", paramLabel = "NAME", description = "Default: your own.")
          @Nullable String tenant,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> reply =
        RemoteService.require().call("GET", "/v1/keys", Trees.of("tenant", tenant));
    return output.table(reply, Trees.list(reply, "keys"), COLUMNS);
  }

  @Command(name = "rotate", header = "Gives a key a new secret, and prints it.")
  int rotate(
      @Parameters(paramLabel = "ID") String id,
      @Option(
              names = "--grace-ms",
              paramLabel = "N",
              description = "How long the old secret still works. Default: 0.")
          @Nullable Long graceMs,
      @Mixin Output output)
      throws IOException {
    return showSecret(
        output,
        RemoteService.require().call("POST", path(id) + "/rotate", Trees.of("grace_ms", graceMs)));
  }

  @Command(name = "revoke", header = "Revokes a key.")
  int revoke(
      @Parameters(paramLabel = "ID") String id,
      @Option(names = "--cancel-runs", description = "Also ends the runs that it started.")
          boolean cancelRuns,
      @Mixin Output output)
      throws IOException {
    return output.row(
        RemoteService.require().call("DELETE", path(id), Trees.of("cancel_runs", cancelRuns)),
        COLUMNS);
  }

  private static String path(String id) {
    if (id.startsWith("e2b_")) {
      throw new SetupException("give the key's id, not its secret. See: portfire keys list");
    }
    return "/v1/keys/" + RemoteService.escape(id);
  }

  /** Alone on stdout, so that a script can take it. */
  private static int showSecret(Output output, Map<String, Object> key) throws IOException {
    if (output.json) {
      return Output.asJson(key);
    }
    Main.say(
        "key "
            + key.get("id")
            + " of tenant "
            + key.get("tenant")
            + ", with scopes "
            + key.get("scopes"));
    System.out.println(key.get("key"));
    return Output.finish();
  }
}
