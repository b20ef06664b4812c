package dev.portfire.cli;

import dev.portfire.model.Text;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "files",
    header = "Lists, moves, removes and watches the files in a sandbox.",
    description = "A relative path is under the user's home. To copy files in or out: portfire cp.")
final class FilesCommand {
  private static final List<String> COLUMNS =
      List.of("kind", "mode", "size", "modified_at", "path", "target");

  /** The sandbox, and whose files in it. */
  static final class Place {
    @Parameters(index = "0", paramLabel = "ID")
    String id = "";

    @Option(
        names = {"-u", "--user"},
        paramLabel = "NAME",
        description = "Default: user.")
    @Nullable String user;

    @Mixin Output output = new Output();

    String address(String more) {
      return SandboxesCommand.path(id) + "/files" + more;
    }

    Map<String, @Nullable Object> with(@Nullable String path, @Nullable Object... more) {
      Map<String, @Nullable Object> fields = Trees.of("path", path, "user", user);
      fields.putAll(Trees.of(more));
      return fields;
    }
  }

  @Command(name = "list", header = "Lists a directory. By default that is the home.")
  int list(
      @Mixin Place place,
      @Parameters(index = "1", arity = "0..1", paramLabel = "PATH") @Nullable String path,
      @Option(names = "--depth", paramLabel = "N", description = "Default: 1.")
          @Nullable Long depth)
      throws IOException {
    Map<String, Object> reply =
        Ticker.call("GET", place.address("/list"), place.with(path, "depth", depth));
    if (Boolean.TRUE.equals(reply.get("truncated"))) {
      Main.say("there are more than a list can hold. List a directory further down");
    }
    return place.output.table(reply, Trees.list(reply, "files"), COLUMNS);
  }

  @Command(name = "get", header = "Shows what is at a path.")
  int get(@Mixin Place place, @Parameters(index = "1", paramLabel = "PATH") String path)
      throws IOException {
    return place.output.row(Ticker.call("GET", place.address("/stat"), place.with(path)), COLUMNS);
  }

  @Command(name = "mkdir", header = "Makes a directory, with its parents.")
  int mkdir(@Mixin Place place, @Parameters(index = "1", paramLabel = "PATH") String path)
      throws IOException {
    return place.output.row(
        Ticker.call("POST", place.address("/mkdir"), place.with(path)), COLUMNS);
  }

  @Command(name = "move", header = "Gives a file or a directory another path.")
  int move(
      @Mixin Place place,
      @Parameters(index = "1", paramLabel = "PATH") String path,
      @Parameters(index = "2", paramLabel = "TO") String to)
      throws IOException {
    return place.output.row(
        Ticker.call(
            "POST", place.address("/move"), Trees.of("from", path, "to", to, "user", place.user)),
        COLUMNS);
  }

  @Command(name = "delete", header = "Removes a file or a directory.")
  int delete(
      @Mixin Place place,
      @Parameters(index = "1", paramLabel = "PATH") String path,
      @Option(
              names = {"-r", "--recursive"},
              description = "With all that is in it.")
          boolean recursive)
      throws IOException {
    return place.output.done(
        Ticker.call("DELETE", place.address(""), place.with(path, "recursive", recursive)));
  }

  @Command(name = "watch", header = "Prints the changes in a directory, as they happen.")
  int watch(
      @Mixin Place place,
      @Parameters(index = "1", arity = "0..1", paramLabel = "PATH") @Nullable String path,
      @Option(
              names = {"-r", "--recursive"},
              description = "Also further down.")
          boolean recursive)
      throws IOException {
    RemoteService.require()
        .follow(
            "GET",
            place.address("/watch"),
            place.with(path == null ? "." : path, "recursive", recursive),
            event -> {
              System.out.println(
                  place.output.json
                      ? Trees.line(event)
                      : Text.spelledOut(event.get("type") + " " + event.get("name")));
              Output.finish();
            });
    return 0;
  }
}
