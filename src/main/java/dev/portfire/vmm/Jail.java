package dev.portfire.vmm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Deadline;
import dev.portfire.model.Disk;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * One VMM's confinement, seen from outside. The two sides share one directory, {@code io}, for
 * sockets and logs. A VMM that was taken over may have put anything there.
 */
final class Jail implements Closeable {
  static final String CONSOLE = "console.log";

  /** In the manifest of a VM that outlives its owner. */
  static final String KEPT = "kept";

  private static final Logger LOG = Logger.getLogger(Jail.class.getName());
  private static final String KIND = "kind";
  private static final int LAST_WORDS = 600;

  /**
   * What to start.
   *
   * @param template whether it runs only our own code, and is to be saved
   * @param files read-only, by their names in the VMM's working directory
   * @param sealed a file for the VMM's descriptor 3
   * @param tree the root for a runtime
   */
  record Plan(
      boolean template,
      long memoryBytes,
      Map<String, Path> files,
      @Nullable Path sealed,
      List<String> arguments,
      Outfit.Maker outfit,
      @Nullable String tree) {
    Plan(
        boolean template,
        long memoryBytes,
        Map<String, Path> files,
        @Nullable Path sealed,
        List<String> arguments,
        Outfit.Maker outfit) {
      this(template, memoryBytes, files, sealed, arguments, outfit, null);
    }

    Plan(
        boolean template,
        long memoryBytes,
        Map<String, Path> files,
        @Nullable Path sealed,
        List<String> arguments) {
      this(template, memoryBytes, files, sealed, arguments, _ -> Outfit.NONE);
    }

    Plan with(Outfit.Maker more) {
      return new Plan(template, memoryBytes, files, sealed, arguments, more, tree);
    }
  }

  /** A step that fails for as long as the VMM, or its guest, is not up yet. */
  interface Attempt<T> {
    T run() throws IOException;
  }

  private final String id;
  private final Path manifest;
  private final Helper helper;
  private final Consumer<Jail> onRemoved;
  private volatile boolean closed;
  private boolean removed;

  Jail(String id, Path manifest, Helper helper, Consumer<Jail> onRemoved) {
    this.id = id;
    this.manifest = manifest;
    this.helper = helper;
    this.onRemoved = onRemoved;
  }

  synchronized void launch(Plan plan, String kind) throws IOException {
    if (closed) {
      throw new IOException("shutting down");
    }
    Path exchange = Disk.chmod(Files.createDirectories(manifest.resolve("io")), "rwxrwxrwx");
    if (!kind.isEmpty()) {
      Files.writeString(manifest.resolve(KIND), kind);
    }
    // What the VMM made would belong to the jail's uid, so files that we will keep are made here.
    for (String name : plan.template() ? Snapshotter.FILES : List.<String>of()) {
      Disk.chmod(Files.createFile(exchange.resolve(name)), "rw-rw-rw-");
    }
    if (plan.tree() == null) {
      Disk.chmod(Files.createFile(exchange.resolve(CONSOLE)), "rw-rw-rw-");
    }
    Files.writeString(
        manifest.resolve("pid"),
        helper.create(id, plan, plan.outfit().make(manifest), exchange) + "\n");
  }

  String id() {
    return id;
  }

  /** Only we can change what is in it, though the VMM may write to some of its files. */
  Path manifest() {
    return manifest;
  }

  /** Empty for a VM. */
  String kind() throws IOException {
    return Files.exists(manifest.resolve(KIND)) ? Files.readString(manifest.resolve(KIND)) : "";
  }

  void keep() throws IOException {
    Files.createFile(manifest.resolve(KEPT));
  }

  boolean isKept() {
    return Files.exists(manifest.resolve(KEPT));
  }

  void limitMemory(long bytes) throws IOException {
    helper.limitMemory(id, bytes);
  }

  Path exchange() {
    return manifest.resolve("io");
  }

  SocketChannel connect(String socket, Deadline deadline) throws IOException {
    return retry(deadline, () -> Sockets.connect(exchange().resolve(socket)));
  }

  /** Tries until it works, the VMM dies, or time is up. */
  <T> T retry(Deadline deadline, Attempt<T> attempt) throws IOException {
    for (int tries = 1; ; tries++) {
      try {
        return attempt.run();
      } catch (IOException e) {
        if (tries % 64 == 0 && !isRunning()) {
          throw new IOException("the VMM exited", e);
        }
        if (deadline.hasPassed()) {
          throw new IOException("the VM did not come up in time: " + Text.cause(e), e);
        }
      }
      Waits.sleep(Duration.ofMillis(Math.min(20, 1 + tries / 32)));
    }
  }

  /** Stops the VMM, so that the files can no longer change, and copies them out. */
  void takeSnapshot(Path directory) throws IOException {
    helper.remove(id);
    for (String name : Snapshotter.FILES) {
      Path file = exchange().resolve(name);
      if (!Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
        throw new IOException("the VMM left something else in place of its snapshot");
      }
      Disk.copySparsely(file, directory.resolve(name));
      Disk.chmod(directory.resolve(name), "r--r--r--");
    }
    if (Files.exists(manifest.resolve(Image.DISK))) {
      Sparse.write(
          directory.resolve(Image.DISK),
          Blank.BYTES,
          into -> Sparse.read(manifest.resolve(Image.DISK), Blank.BYTES, into));
    }
  }

  void limitCpu(long percent) throws IOException {
    helper.limitCpu(id, percent);
  }

  boolean isRunning() throws IOException {
    return helper.isRunning(id);
  }

  IOException explain(IOException failure) {
    if (failure instanceof Explained || failure instanceof Helper.Failure) {
      return failure;
    }
    return new Explained(
        Text.cause(failure) + lastWords("vmm.log", "the VMM") + lastWords(CONSOLE, "the console"),
        failure);
  }

  private String lastWords(String log, String speaker) {
    try (Libc.Descriptor file = Libc.pin(exchange().resolve(log))) {
      if (!Files.isRegularFile(file.path())) {
        return "";
      }
      try (InputStream in = Files.newInputStream(file.path())) {
        // A dying agent speaks first, and the kernel's panic follows at length.
        String words =
            new String(in.readNBytes(LAST_WORDS), UTF_8).strip().replaceAll("\\s*\\n\\s*", " | ");
        return words.isEmpty()
            ? ""
            : "; " + speaker + " said: " + Text.printable(words, LAST_WORDS);
      }
    } catch (IOException e) {
      return "";
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** If it fails it can be tried again. The manifest goes last, for a later start to find. */
  @Override
  public synchronized void close() {
    if (removed) {
      return;
    }
    boolean first = !closed;
    closed = true;
    try {
      helper.remove(id);
      Stage.remove(manifest);
      Disk.removeTree(manifest);
      removed = true;
      onRemoved.accept(this);
    } catch (IOException e) {
      if (first) {
        LOG.warning("cannot remove VM " + id + " yet: " + Text.cause(e));
      }
    }
  }

  private static final class Explained extends IOException {
    Explained(String message, IOException cause) {
      super(message, cause);
    }
  }
}
