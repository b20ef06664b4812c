package dev.portfire.cli;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "cp",
    header = "Copies a file or a directory into a sandbox, or out of one.",
    customSynopsis = "portfire cp [OPTIONS] (LOCAL ID:PATH | ID:PATH LOCAL)",
    description =
        "As with cp -r, a target that is a directory gets the source under its own name, and"
            + " SOURCE/. means what is in it. A file's LOCAL may be - for stdin or stdout.%n")
final class CopyCommand implements Callable<Integer> {
  private static final Pattern REMOTE = Pattern.compile("(?s)([a-z0-9]+):(.*)");

  @Parameters(index = "0", hidden = true, paramLabel = "SOURCE")
  String source = "";

  @Parameters(index = "1", hidden = true, paramLabel = "TARGET")
  String target = "";

  @Option(
      names = {"-u", "--user"},
      paramLabel = "NAME",
      description = "Whose rights it has in the sandbox. Default: user.")
  @Nullable String user;

  @Option(names = "--progress", negatable = true, description = "Default: if stderr is a terminal.")
  @Nullable Boolean progress;

  /** The sandbox's side. */
  private record Place(RemoteService daemon, String sandbox, String path, @Nullable String user) {
    Map<String, @Nullable Object> query(@Nullable Object... more) {
      Map<String, @Nullable Object> fields = Trees.of(more);
      fields.putAll(Trees.of("path", path, "user", user));
      return fields;
    }

    Place at(String other) {
      return new Place(daemon, sandbox, other, user);
    }

    /** Of what it leads to, if it is a link. */
    Map<String, Object> stat() throws IOException {
      Place place = this;
      for (int links = 0; ; links++) {
        Map<String, Object> file = daemon.call("GET", sandbox + "/files/stat", place.query());
        if (!(file.get("target") instanceof String next) || links == 8) {
          return file;
        }
        place =
            at(
                next.startsWith("/")
                    ? next
                    : String.valueOf(file.get("path")).replaceFirst("[^/]*$", "") + next);
      }
    }

    boolean isDirectory() throws IOException {
      try {
        return path.endsWith("/") || Objects.equals(stat().get("kind"), "directory");
      } catch (RemoteService.Refused e) {
        if (e.is(ErrorCode.FILE_NOT_FOUND)) {
          return false;
        }
        throw e;
      }
    }
  }

  @Override
  public Integer call() throws IOException {
    Matcher from = REMOTE.matcher(source);
    Matcher to = REMOTE.matcher(target);
    if (from.matches() == to.matches()) {
      throw new SetupException(
          "one side must be like ID:PATH, and the other a local path. Put ./ before a local name"
              + " with a colon");
    }
    Matcher remote = from.matches() ? from : to;
    var place =
        new Place(
            RemoteService.require(),
            SandboxesCommand.path(remote.group(1)),
            remote.group(2).isEmpty() ? "." : remote.group(2),
            user);
    try (var meter = new Progress(requireNonNullElse(progress, Tty.isOn(2)))) {
      if (from.matches()) {
        download(place, meter);
      } else {
        upload(place, meter);
      }
    }
    return 0;
  }

  /** A dot where it has no name of its own. */
  private static String nameOf(String path) {
    String name = path.replaceFirst("/+$", "").replaceFirst("(?s).*/", "");
    return name.matches("|~|\\.\\.") ? "." : name;
  }

  private void upload(Place place, Progress meter) throws IOException {
    if (source.equals("-")) {
      place
          .daemon()
          .upload(place.sandbox() + "/files", place.query(), out -> meter.copy(System.in, out));
      return;
    }
    Path local = Path.of(source);
    boolean directory = Files.readAttributes(local, BasicFileAttributes.class).isDirectory();
    Place into = place.isDirectory() ? place.at(place.path() + "/" + nameOf(source)) : place;
    if (directory) {
      place
          .daemon()
          .upload(
              place.sandbox() + "/archive",
              into.query(),
              out -> LocalTree.pack(local.toRealPath(), out, meter));
      return;
    }
    boolean regular = Files.isRegularFile(local);
    meter.expect(regular ? Files.size(local) : -1);
    try (InputStream in = Files.newInputStream(local)) {
      place
          .daemon()
          .upload(
              place.sandbox() + "/files",
              into.query(
                  "mode",
                  regular ? "%03o".formatted(LocalTree.permissionsOf(local.toRealPath())) : null),
              out -> meter.copy(in, out));
    }
  }

  private void download(Place place, Progress meter) throws IOException {
    Map<String, Object> file = place.stat();
    boolean directory = Objects.equals(file.get("kind"), "directory");
    if (directory && target.equals("-")) {
      throw new SetupException(
          Text.quote(place.path()) + " is a directory, and only a file can go to stdout");
    }
    Path local =
        target.endsWith("/") || Files.isDirectory(Path.of(target))
            ? Path.of(target, nameOf(place.path()))
            : Path.of(target);
    meter.expect(directory ? -1 : Trees.number(file, "size"));
    try (InputStream in =
        place
            .daemon()
            .open("GET", place.sandbox() + (directory ? "/archive" : "/files"), place.query())) {
      if (directory) {
        LocalTree.unpack(in, local, meter);
      } else if (target.equals("-")) {
        meter.copy(in, new FileOutputStream(FileDescriptor.out));
      } else if (Files.exists(local)
          && !Files.isRegularFile(local)
          && local.toString().equals(target)) {
        try (OutputStream device = Files.newOutputStream(local)) {
          meter.copy(in, device);
        }
      } else {
        LocalTree.save(
            in,
            Files.exists(local) ? local.toRealPath() : local,
            Integer.parseInt(String.valueOf(file.get("mode")), 8),
            meter);
      }
    }
  }
}
