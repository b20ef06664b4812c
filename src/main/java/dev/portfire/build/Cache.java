package dev.portfire.build;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.portfire.image.Layer;
import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Layers and uploads, as files named TENANT.KIND.KEY. No tenant finds another's, since to know a
 * layer's digest is not to have a right to it. A file's time is that of its last use.
 */
final class Cache {
  static final String LAYER = "layer";
  static final String UPLOAD = "upload";
  static final String NOTE = "note";

  private final Path directory;
  private final Multiset<Path> held = HashMultiset.create();

  Cache(Path home) throws IOException {
    directory = Disk.privateDirectory(home.resolve("layers"));
  }

  List<Path> files() throws IOException {
    return Disk.list(directory);
  }

  static String tenantOf(Path file) {
    return file.getFileName().toString().split("\\.", 2)[0];
  }

  static boolean isUpload(Path file) {
    return file.getFileName().toString().contains("." + UPLOAD + ".");
  }

  private synchronized void hold(Path file, Work work) {
    held.add(file);
    work.hold(() -> release(file));
  }

  private synchronized void release(Path file) {
    held.remove(file);
  }

  /** Unless a build has it. Returns whether it is gone. */
  synchronized boolean remove(Path file) throws IOException {
    return !held.contains(file) && Files.deleteIfExists(file);
  }

  Share of(String tenant, Work work) {
    return new Share(tenant, work);
  }

  /** Writes a layer's entries. */
  interface Filler {
    void fill(Layer.Writer layer) throws IOException;
  }

  /** One tenant's, for one piece of work. What it finds or adds stays until that is over. */
  final class Share {
    private final String tenant;
    private final Work work;

    private Share(String tenant, Work work) {
      this.tenant = tenant;
      this.work = work;
    }

    private Path path(String kind, String key) {
      return directory.resolve(tenant + "." + kind + "." + Digests.of(key));
    }

    /** Under a name of the work's own, so that nobody can put another in its place. */
    Optional<Path> find(String kind, String key) throws IOException {
      Path file = path(kind, key);
      hold(file, work);
      return Files.exists(file)
          ? Optional.of(
              Files.createLink(
                  work.newFile(), Files.setLastModifiedTime(file, FileTime.from(Instant.now()))))
          : Optional.empty();
    }

    /** In no cache yet. */
    Path write(Filler filler) throws IOException {
      Path file = work.newFile();
      try (var layer = new Layer.Writer(file, work)) {
        filler.fill(layer);
        layer.finish();
      }
      return file;
    }

    /** The file keeps its own name too. */
    Path add(String kind, String key, Path whole) throws IOException {
      hold(path(kind, key), work);
      Files.move(
          Files.createLink(work.newFile(), whole), path(kind, key), StandardCopyOption.ATOMIC_MOVE);
      return whole;
    }

    Optional<String> recall(String key) throws IOException {
      Optional<Path> file = find(NOTE, key);
      return file.isPresent() ? Optional.of(Files.readString(file.get())) : Optional.empty();
    }

    void note(String key, String text) throws IOException {
      Path file = work.newFile();
      Disk.writeAtomically(file, text);
      add(NOTE, key, file);
    }

    long bytes(String kind) throws IOException {
      return files().stream()
          .filter(file -> file.getFileName().toString().startsWith(tenant + "." + kind + "."))
          .mapToLong(file -> file.toFile().length())
          .sum();
    }
  }
}
