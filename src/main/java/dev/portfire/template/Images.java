package dev.portfire.template;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.Striped;
import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The home's kernels and root images, each named by its SHA-256, so that none is ever altered. */
public final class Images {
  private final Path directory;
  private final Path workspace;
  private final Multiset<Path> held = HashMultiset.create();
  private final Object copying = new Object();
  private final Striped<Lock> fetching = Striped.lazyWeakLock(64);
  private final Map<Path, Instant> used = new ConcurrentHashMap<>();
  private volatile @Nullable SharedImages shared;

  Images(Path home, Path workspace) throws IOException {
    this.directory = Disk.privateDirectory(home.resolve("images"));
    this.workspace = workspace;
  }

  /** From now on, the files here are copies of the fleet's. */
  public void share(SharedImages fleet) {
    shared = fleet;
  }

  public boolean areCopies() {
    return shared != null;
  }

  /** In a fleet, before a record names the image. */
  public void send(String image) throws IOException {
    SharedImages fleet = shared;
    if (fleet != null) {
      fleet.send(path(image));
    }
  }

  /** Returns whether the image is here, after fetching it if the fleet has it. */
  boolean obtain(String image) throws IOException {
    SharedImages fleet = shared;
    if (fleet == null) {
      return Files.exists(path(image));
    }
    synchronized (this) {
      used.put(path(image), Instant.now());
    }
    Lock turn = fetching.get(image);
    Path partial = workspace.resolve(Ids.next());
    turn.lock();
    try {
      if (!Files.exists(path(image)) && fleet.fetch(image, partial)) {
        publish(partial, path(image));
      }
      return Files.exists(path(image));
    } finally {
      turn.unlock();
      Files.deleteIfExists(partial);
    }
  }

  /** When a copy of the fleet's was last asked for. */
  public Instant lastUse(Path file) {
    return used.getOrDefault(path(Template.imageOf(file)), Instant.EPOCH);
  }

  /** With the tenants' own copies of them. */
  public List<Path> usedSince(Instant time) {
    try {
      return files().stream().filter(file -> lastUse(file).isAfter(time)).toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Path path(String image) {
    return directory.resolve(image);
  }

  public List<Path> files() throws IOException {
    return Disk.list(directory);
  }

  /** A file of the set-up's, whose checksum is beside it in NAME.sha256. */
  Path pin(Path built, String name) throws IOException {
    String checksum = Files.readString(built.resolve(name + ".sha256"));
    if (!checksum.matches("(?s)[0-9a-f]{64}\\s.*")) {
      throw new SetupException(built.resolve(name + ".sha256") + " does not begin with a SHA-256");
    }
    Path pinned = path(checksum.substring(0, 64));
    if (!Files.exists(pinned)) {
      Path partial = workspace.resolve(name);
      try {
        publish(Files.createLink(partial, built.resolve(name)), pinned);
      } catch (FileSystemException notOursOrElsewhere) {
        Files.deleteIfExists(partial);
        copy(built.resolve(name), pinned);
      }
    }
    return pinned;
  }

  private void copy(Path source, Path target) throws IOException {
    Path partial = workspace.resolve(Ids.next());
    try {
      try (FileChannel copy = FileChannel.open(Files.copy(source, partial))) {
        copy.force(true);
      }
      publish(partial, target);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private void publish(Path whole, Path target) throws IOException {
    Files.move(Disk.chmod(whole, "r--r--r--"), target, StandardCopyOption.ATOMIC_MOVE);
    try (FileChannel names = FileChannel.open(directory)) {
      names.force(true);
    }
  }

  /** Takes over a file that is on the disk. The caller holds the image. */
  public void add(Path whole, String image) throws IOException {
    if (!Files.exists(path(image))) {
      publish(whole, path(image));
    }
  }

  /** Makes a tenant's own copy, if the file is one and is not there yet. */
  void provide(Path file) throws IOException {
    if (shared != null && !obtain(Template.imageOf(file))) {
      throw new IOException("the fleet does not have the image " + Template.imageOf(file));
    }
    if (!Files.exists(file)) {
      synchronized (copying) {
        if (!Files.exists(file)) {
          copy(path(Template.imageOf(file)), file);
        }
      }
    }
  }

  /** Until the result is closed, neither the file nor what it is a copy of is collected. */
  public synchronized Closeable hold(Path file) {
    var undo = new Undo();
    for (Path each : new Path[] {file, path(Template.imageOf(file))}) {
      held.add(each);
      undo.own(() -> release(each));
    }
    return undo;
  }

  private synchronized void release(Path file) {
    held.remove(file);
  }

  public synchronized Set<Path> held() {
    return Set.copyOf(held.elementSet());
  }

  /**
   * Only safe while no other process uses the home. Whoever records a use holds the file until that
   * is written, so the records are asked while no hold can come or go.
   */
  public void removeAllBut(Supplier<Set<Path>> recorded) throws IOException {
    Path bin = Files.createTempDirectory(workspace, "images");
    try {
      synchronized (this) {
        Set<Path> kept = new HashSet<>(recorded.get());
        kept.addAll(held);
        for (Path image : Disk.list(directory)) {
          if (!kept.contains(image)) {
            Files.move(image, bin.resolve(image.getFileName()));
          }
        }
      }
    } finally {
      Disk.removeTree(bin);
    }
  }
}
