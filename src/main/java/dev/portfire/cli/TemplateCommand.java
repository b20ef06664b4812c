package dev.portfire.cli;

import dev.portfire.model.SetupException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "template",
    aliases = "templates",
    header = "Builds and manages what runs and sandboxes start from.",
    description = "A version is named as NAME, NAME:TAG or NAME@DIGEST. No daemon is needed.",
    subcommands = BuildCommand.class)
final class TemplateCommand {
  static final List<String> COLUMNS = List.of("name", "tags", "tenant", "size_bytes", "digest");

  @Command(name = "list", header = "Lists the tagged versions, or all versions of one template.")
  int list(
      @Parameters(arity = "0..1", paramLabel = "NAME") @Nullable String name,
      @Mixin StorageCommands.Whose owner,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> reply =
        Workshop.find().call("ListTemplates", Trees.of("name", name, "tenant", owner.tenant));
    return output.table(reply, Trees.list(reply, "templates"), COLUMNS);
  }

  @Command(name = "get", header = "Prints a version, as JSON.")
  int get(
      @Parameters(paramLabel = "VERSION") String name,
      @Mixin StorageCommands.Whose owner,
      @Mixin Output always)
      throws IOException {
    return Output.asJson(
        Workshop.find().call("GetTemplate", Trees.of("name", name, "tenant", owner.tenant)));
  }

  @Command(name = "tag", header = "Moves a tag to a version. That is also how to go back to one.")
  int tag(
      @Parameters(index = "0", paramLabel = "VERSION") String name,
      @Parameters(index = "1", paramLabel = "TAG") String tag,
      @Mixin StorageCommands.Whose owner,
      @Mixin Output output)
      throws IOException {
    return output.row(
        Workshop.find()
            .call("TagTemplate", Trees.of("name", name, "tag", tag, "tenant", owner.tenant)),
        COLUMNS);
  }

  @Command(name = "delete", header = "Deletes a whole template, a tag or a version.")
  int delete(
      @Parameters(paramLabel = "NAME") String name,
      @Mixin StorageCommands.Whose owner,
      @Mixin Output output)
      throws IOException {
    Map<String, Object> was =
        Workshop.find().call("DeleteTemplate", Trees.of("name", name, "tenant", owner.tenant));
    Main.say("deleted " + name);
    return output.json ? Output.asJson(was) : 0;
  }

  @Command(name = "export", header = "Writes a version to a file, as a tar of an OCI layout.")
  int export(
      @Parameters(index = "0", paramLabel = "VERSION") String name,
      @Parameters(index = "1", paramLabel = "FILE") Path file,
      @Mixin StorageCommands.Whose owner)
      throws IOException {
    if (file.toString().equals("-")) {
      throw new SetupException("an export goes to a file, not to stdout");
    }
    if (Files.exists(file) && !Files.isRegularFile(file)) {
      throw new SetupException(file + " is there, and is no regular file");
    }
    if (!Files.isDirectory(file.toAbsolutePath().resolveSibling("."))) {
      throw new SetupException("the directory of " + file + " is not there");
    }
    Workshop workshop = Workshop.find();
    Path partial = Path.of(file + ".partial");
    partial.toFile().deleteOnExit();
    try (OutputStream out = Files.newOutputStream(partial);
        var _ = new Ticker("exporting")) {
      workshop.download("ExportTemplate", Trees.of("name", name, "tenant", owner.tenant), out);
    }
    Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    return 0;
  }

  @Command(
      name = "import",
      header = "Makes a version from an export. A built one keeps its digest.")
  int importFile(
      @Parameters(index = "0", paramLabel = "NAME") String name,
      @Parameters(index = "1", paramLabel = "FILE") Path file,
      @Option(names = "--shared", description = "For all tenants.") @Nullable Boolean shared,
      @Mixin StorageCommands.Whose owner,
      @Mixin Output output)
      throws IOException {
    var build = new BuildCommand();
    build.name = name;
    build.from = "oci-archive:" + file;
    build.shared = shared;
    build.owner = owner;
    build.output = output;
    return build.call();
  }
}
