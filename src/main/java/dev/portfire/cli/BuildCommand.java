package dev.portfire.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.build.Ignores;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.template.Shipped;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "build",
    header = "Makes a version of a template, and moves a tag to it.",
    sortOptions = false,
    customSynopsis = {
      "portfire template build NAME[:TAG] --from IMAGE",
      "   or: portfire template build NAME[:TAG] [-f DOCKERFILE] [DIRECTORY]",
      "   or: portfire template build data-science|javascript|c|cpp|go|java|wasm"
    })
final class BuildCommand implements Callable<Integer> {
  private static final String LOCAL = "(oci|oci-archive|docker-archive):";

  @Parameters(index = "0", paramLabel = "NAME", hidden = true)
  String name = "";

  @Parameters(index = "1", arity = "0..1", paramLabel = "DIRECTORY", hidden = true)
  @Nullable Path context;

  @Option(
      names = "--from",
      paramLabel = "IMAGE",
      description =
          "An image in a registry, a template, or the PATH[:IMAGE] of an OCI layout or a docker"
              + " save.")
  @Nullable String from;

  @Option(
      names = {"-f", "--file", "--dockerfile"},
      paramLabel = "DOCKERFILE",
      description = "Default: the one in DIRECTORY, whose own default is where this is.")
  @Nullable Path dockerfile;

  @Option(
      names = "--build-arg",
      paramLabel = "NAME[=VALUE]",
      description = "A value for an ARG. Default: that of your own variable.")
  List<String> arguments = new ArrayList<>();

  @Option(names = "--target", paramLabel = "STAGE", description = "The stage to end with.")
  @Nullable String target;

  @Option(names = "--no-cache", description = "Runs every step anew.")
  @Nullable Boolean noCache;

  @Mixin Logins logins = new Logins();

  @Option(
      names = "--policy",
      paramLabel = "NAME",
      description = "A stored policy for RUN. With no rules either, all that the grant allows.")
  @Nullable String policy;

  @Mixin NetworkOptions network = new NetworkOptions();

  @Option(names = "--secret", paramLabel = "NAME", description = "A secret that RUN may use.")
  List<String> secrets = new ArrayList<>();

  @Option(
      names = "--limit",
      paramLabel = "NAME=NUMBER",
      description = "One of timeout_ms, memory_mib, cpu_percent and disk_mib.")
  Map<String, Long> limits = new LinkedHashMap<>();

  @Option(
      names = "--declare",
      paramLabel = "FILE",
      description = "JSON with more fields, such as languages and warm_up.")
  @Nullable Path declaration;

  @Option(names = "--pool-size", paramLabel = "N", description = "How many VMs wait for its runs.")
  @Nullable Long poolSize;

  @Option(names = "--shared", description = "For all tenants.")
  @Nullable Boolean shared;

  @Mixin StorageCommands.Whose owner = new StorageCommands.Whose();
  @Mixin Output output = new Output();

  @Override
  public Integer call() throws IOException {
    if (from != null && (context != null || dockerfile != null)) {
      throw new SetupException("give --from or a Dockerfile, not both");
    }
    Map<String, Object> request = Documents.read(declaration);
    Trees.of(
            "name", name,
            "tenant", owner.tenant,
            "shared", shared,
            "build_args", arguments.isEmpty() ? null : buildArguments(),
            "target", target,
            "no_cache", noCache,
            "credentials", logins.read(),
            "policy", policy,
            "secrets", secrets,
            "limits", limits.isEmpty() ? null : limits,
            "pool_size", poolSize)
        .forEach((field, value) -> Documents.add(request, field, value));
    network.addTo(request);
    Workshop workshop = Workshop.find();
    if (from != null) {
      addImage(request, from, workshop);
    } else if (context != null
        || dockerfile != null
        || Shipped.find(name.split(":", 2)[0]).isEmpty()) {
      addDockerfile(request, workshop);
    }
    Map<String, Object> built = new LinkedHashMap<>();
    workshop.follow("StreamBuild", request, event -> show(event, built));
    if (built.isEmpty()) {
      throw new IOException("the daemon hung up before the build's end");
    }
    return output.row(built, TemplateCommand.COLUMNS);
  }

  private Map<String, String> buildArguments() {
    Map<String, String> values = new LinkedHashMap<>();
    for (String argument : arguments) {
      String[] pair = argument.split("=", 2);
      String value = pair.length > 1 ? pair[1] : System.getenv(pair[0]);
      if (value != null) {
        values.put(pair[0], value);
      }
    }
    return values;
  }

  private static void show(Map<String, Object> event, Map<String, Object> built) {
    switch (String.valueOf(event.get("type"))) {
      case "step" -> Main.say(Text.printable(String.valueOf(event.get("text")), 700));
      case "output" ->
          System.err.writeBytes(
              Base64.getDecoder().decode(String.valueOf(event.get("data_base64"))));
      case "result" -> {
        if (event.get("result") instanceof Map<?, ?> fields) {
          fields.forEach((field, value) -> built.put(field.toString(), value));
        }
      }
      default -> {} // a newer daemon's
    }
  }

  /** A program, or a directory that is no layout, may well have the name of an image. */
  private static boolean isArchive(Path path) {
    return Files.isRegularFile(path)
        ? path.toString().matches("(?s).*[./].*") || !Files.isExecutable(path)
        : Files.isRegularFile(path.resolve("oci-layout"));
  }

  private void addImage(Map<String, Object> request, String image, Workshop workshop)
      throws IOException {
    String given = image.replaceFirst("^" + LOCAL, "");
    String[] parts = isArchive(Path.of(given)) ? new String[] {given} : given.split(":", 2);
    Path path = Path.of(parts[0]);
    boolean isNamedAsPath =
        !given.equals(image) || image.matches("(?s)[./].*|.*\\.(tar|tgz|tar\\.\\w+)(:.*)?");
    if (!isArchive(path)) {
      if (isNamedAsPath) {
        throw new IOException(path + " is neither a file nor an OCI layout");
      }
      Documents.add(request, "from", image);
      return;
    }
    Documents.add(request, "from", parts.length > 1 ? parts[1] : null);
    Documents.add(request, "archive", send(workshop, path, new Ignores("")));
  }

  private void addDockerfile(Map<String, Object> request, Workshop workshop) throws IOException {
    Path file =
        dockerfile != null ? dockerfile : findDockerfile(requireNonNullElse(context, Path.of(".")));
    Path directory = context != null ? context : requireNonNull(file.toAbsolutePath().getParent());
    if (!Files.isDirectory(directory)) {
      throw new IOException(directory + " is not a directory");
    }
    String text = Documents.text(file);
    Documents.add(request, "dockerfile", text);
    if (text.matches("(?ism).*^\\s*(copy|add)\\b.*")) {
      Path own = Path.of(file + Ignores.FILE);
      Path ignores = Files.exists(own) ? own : directory.resolve(Ignores.FILE);
      String patterns = Files.exists(ignores) ? Disk.readText(ignores, Ignores.MAX_BYTES) : "";
      // The daemon would apply the directory's own file, which a Dockerfile's takes the place of.
      Documents.add(
          request,
          "context",
          send(
              workshop,
              directory,
              new Ignores(patterns + (Files.exists(own) ? "\n" + Ignores.FILE : ""))));
    }
  }

  private static Path findDockerfile(Path directory) throws IOException {
    return Disk.list(directory).stream()
        .filter(path -> path.getFileName().toString().matches("(?i)(docker|container)file"))
        .max(Comparator.comparing(path -> path.endsWith("Dockerfile")))
        .orElseThrow(
            () ->
                new IOException(
                    directory + " has no Dockerfile. Give one with -f, or --from IMAGE"));
  }

  private String send(Workshop workshop, Path path, Ignores ignores) throws IOException {
    try (var progress = new Progress(Tty.isOn(2))) {
      return workshop.upload(
          Trees.of("tenant", owner.tenant),
          out -> {
            if (Files.isDirectory(path)) {
              LocalTree.pack(path, ignores, out, progress);
              return;
            }
            try (InputStream in = Files.newInputStream(path)) {
              progress.expect(Files.size(path));
              progress.copy(in, out);
            }
          });
    }
  }
}
