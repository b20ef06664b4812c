package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.build.Ignores;
import dev.portfire.channel.GuestTree;
import dev.portfire.model.Disk;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.sandbox.Tars;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * This host's side of a copy. What comes from a sandbox is hostile: it never leads outside the
 * directory that it is put in.
 */
final class LocalTree {
  private LocalTree() {}

  /** Links are packed as links. Sockets, pipes and devices are left out. */
  static void pack(Path directory, OutputStream out, Progress progress) throws IOException {
    pack(directory, new Ignores(""), out, progress);
  }

  static void pack(Path directory, Ignores ignores, OutputStream out, Progress progress)
      throws IOException {
    List<Path> paths = new ArrayList<>();
    gather(directory, directory, ignores, paths);
    progress.expect(
        paths.stream()
            .filter(path -> Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS))
            .mapToLong(path -> path.toFile().length())
            .sum());
    TarArchiveOutputStream tar = Tars.writer(out, UTF_8);
    for (Path path : paths) {
      var file = Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (file.isOther()) {
        Main.say("left out " + Text.quote(path.toString()) + ", which is no file");
        continue;
      }
      String name = directory.relativize(path).toString();
      if (!Tars.isWhole(name)) {
        throw new IOException("the name " + Text.quote(name) + " is not UTF-8");
      }
      var entry =
          file.isDirectory()
              ? new TarArchiveEntry(name + "/")
              : new TarArchiveEntry(
                  name, file.isSymbolicLink() ? TarConstants.LF_SYMLINK : TarConstants.LF_NORMAL);
      entry.setMode(permissionsOf(path));
      entry.setModTime(
          FileTime.from(file.lastModifiedTime().to(TimeUnit.SECONDS), TimeUnit.SECONDS));
      entry.setLinkName(file.isSymbolicLink() ? Files.readSymbolicLink(path).toString() : "");
      entry.setSize(file.isRegularFile() ? file.size() : 0);
      tar.putArchiveEntry(entry);
      if (file.isRegularFile()) {
        try (InputStream in = Files.newInputStream(path)) {
          progress.copy(in, tar);
        }
      }
      tar.closeArchiveEntry();
    }
    tar.finish();
  }

  /** A directory of which nothing is wanted is not even read. */
  private static void gather(Path top, Path directory, Ignores ignores, List<Path> into)
      throws IOException {
    for (Path path : Disk.list(directory)) {
      boolean hidden = ignores.hides(top.relativize(path).toString());
      if (!hidden) {
        into.add(path);
      }
      if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)
          && (!hidden || ignores.hasExceptions())) {
        gather(top, path, ignores, into);
      }
    }
  }

  static int permissionsOf(Path path) throws IOException {
    return (int) Files.getAttribute(path, "unix:mode", LinkOption.NOFOLLOW_LINKS) & 0777;
  }

  static void unpack(InputStream archive, Path directory, Progress progress) throws IOException {
    Path top = Files.createDirectories(directory).toRealPath();
    var tar = new Tars.Reader(archive);
    for (Tars.Member member; (member = tar.next()) != null; ) {
      Path path = top.resolve(member.name());
      if (!requireNonNull(path.getParent()).toRealPath().equals(path.getParent())) {
        throw new IOException(Text.quote(member.name()) + " would be written through a link");
      }
      switch (member.kind()) {
        case GuestTree.DIRECTORY -> {
          if (!Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
            Files.setAttribute(
                Files.createDirectory(path), "unix:mode", (member.permissions() & 0755) | 0700);
          }
        }
        case GuestTree.LINK -> {
          Files.deleteIfExists(path);
          Files.createSymbolicLink(path, Path.of(member.target()));
        }
        case GuestTree.FILE -> {
          save(tar.content(), path, member.permissions(), progress);
          Files.setLastModifiedTime(path, FileTime.from(member.modified()));
        }
        default -> throw new IOException(Text.quote(member.name()) + " is a hard link");
      }
    }
  }

  /** The old file stays until all of the new one has come. Nobody else may write to it. */
  static void save(InputStream content, Path file, int permissions, Progress progress)
      throws IOException {
    Path directory = requireNonNull(file.toAbsolutePath().getParent());
    Path partial = Files.createTempFile(directory.toRealPath(), ".portfire-", "");
    var cleaner = new Thread(() -> Undo.quietly(() -> Files.deleteIfExists(partial)));
    Runtime.getRuntime().addShutdownHook(cleaner);
    try {
      try (OutputStream out = Files.newOutputStream(partial)) {
        progress.copy(content, out);
      }
      Files.setAttribute(partial, "unix:mode", permissions & 0755);
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
      Runtime.getRuntime().removeShutdownHook(cleaner);
    }
  }
}
