package dev.portfire.cli;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands for what sandboxes store. */
final class StorageCommands {
  private StorageCommands() {}

  /** What snapshots and volumes share. */
  abstract static class Kept {
    private final String plural;
    private final List<String> columns;

    Kept(String plural, String... columns) {
      this.plural = plural;
      this.columns = List.of(columns);
    }

    final int show(Output output, String method, String path, Map<String, ?> fields)
        throws IOException {
      return output.row(Ticker.call(method, path, fields), columns);
    }

    @Command(name = "list", header = "Lists a tenant's.")
    final int list(@Mixin Whose owner, @Mixin Output output) throws IOException {
      Map<String, Object> reply =
          RemoteService.require().call("GET", "/v1/" + plural, Trees.of("tenant", owner.tenant));
      return output.table(reply, Trees.list(reply, plural), columns);
    }

    @Command(name = "get", header = "Shows one.")
    final int get(
        @Parameters(paramLabel = "NAME") String name, @Mixin Whose owner, @Mixin Output output)
        throws IOException {
      return show(
          output,
          "GET",
          "/v1/" + plural + "/" + RemoteService.escape(name),
          Trees.of("tenant", owner.tenant));
    }

    @Command(name = "delete", header = "Destroys one, and its key.")
    final int delete(
        @Parameters(paramLabel = "NAME") String name, @Mixin Whose owner, @Mixin Output output)
        throws IOException {
      return show(
          output,
          "DELETE",
          "/v1/" + plural + "/" + RemoteService.escape(name),
          Trees.of("tenant", owner.tenant));
    }
  }

  /** Whose they are. */
  static final class Whose {
    @Option(names = "--tenant", paramLabel = "NAME", description = "Default: the key's own.")
    @Nullable String tenant;
  }

  @Command(name = "snapshots", header = "Saves sandboxes, to make others from or to reset to.")
  static final class SnapshotsCommand extends Kept {
    SnapshotsCommand() {
      super("snapshots", "name", "sandbox_id", "memory", "stored_bytes", "created_at");
    }

    @Command(name = "create", header = "Saves a sandbox, which goes on running.")
    int create(
        @Parameters(index = "0", paramLabel = "ID") String id,
        @Parameters(index = "1", arity = "0..1", paramLabel = "NAME") @Nullable String name,
        @Option(names = "--files-only", description = "Leaves its processes out.")
            boolean filesOnly,
        @Mixin Output output)
        throws IOException {
      return show(
          output,
          "POST",
          SandboxesCommand.path(id) + "/snapshots",
          Trees.of("name", name, "memory", filesOnly ? false : null));
    }
  }

  @Command(name = "volumes", header = "Makes and deletes disks that outlive sandboxes.")
  static final class VolumesCommand extends Kept {
    VolumesCommand() {
      super("volumes", "name", "size_mib", "writer", "readers", "created_at");
    }

    @Command(
        name = "create",
        header = "Makes one. Use it with: portfire sandboxes create --volume NAME:/data")
    int create(
        @Parameters(paramLabel = "NAME") String name,
        @Option(names = "--size-mib", paramLabel = "N", description = "Default: 1024.")
            @Nullable Long size,
        @Mixin Whose owner,
        @Mixin Output output)
        throws IOException {
      return show(
          output,
          "POST",
          "/v1/volumes",
          Trees.of("name", name, "size_mib", size, "tenant", owner.tenant));
    }
  }

  @Command(name = "storage", header = "Manages the key of all that sandboxes store.")
  static final class StorageCommand {
    @Command(
        name = "rotate",
        header =
            "Replaces the key. Take a new backup afterwards: older ones have only the old key.")
    int rotate(@Mixin Output output) throws IOException {
      return output.row(Ticker.call("POST", "/v1/storage/rotate", Map.of()), List.of("rewrapped"));
    }
  }
}
