package dev.portfire.vmm;

import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.logging.Logger;

/**
 * Templates as plain directories, which the helper keeps for the runtimes. Each lasts for as long
 * as its image is in the home.
 */
final class Trees {
  private static final Logger LOG = Logger.getLogger(Trees.class.getName());

  private final Helper helper;
  private final Runtimes.Archiver archiver;
  private final Path images;
  private final Path workspace;

  /** One helper may serve several homes. */
  private final String prefix;

  /** An archive takes much heap and disk, so one is made at a time. */
  private final ReentrantLock changing = new ReentrantLock();

  Trees(Helper helper, Runtimes.Archiver archiver, Path home, Path workspace) {
    this.helper = helper;
    this.archiver = archiver;
    this.images = home.resolve("images");
    this.workspace = workspace;
    prefix = Digests.of(home.toAbsolutePath().normalize().toString()).substring(0, 6);
  }

  /** A dedicated tenant's image has a name of its own, and so its tree shares no pages. */
  private String nameOf(Path image) {
    return prefix + Digests.of(image.getFileName().toString()).substring(0, 26);
  }

  /** Returns the name of its tree, which it makes if need be. The caller holds the image. */
  String provide(Path image) throws IOException {
    String name = nameOf(image);
    if (helper.trees().contains(name)) {
      return name;
    }
    changing.lock();
    try {
      if (!helper.trees().contains(name)) {
        unpack(image, name);
      }
      return name;
    } finally {
      changing.unlock();
    }
  }

  private void unpack(Path image, String name) throws IOException {
    long neededMib = 3 * (Files.size(image) >> 20);
    if (Files.getFileStore(workspace).getUsableSpace() >> 20 < neededMib) {
      throw new IOException("unpacking a template needs " + neededMib + " MiB of free disk");
    }
    LOG.info("unpacking a template of " + (Files.size(image) >> 20) + " MiB ...");
    Path archive = workspace.resolve(name + ".tar");
    try {
      try (var out = new BufferedOutputStream(Files.newOutputStream(archive), 1 << 16)) {
        archiver.write(image, out);
      }
      helper.unpack(name, archive);
    } finally {
      Files.deleteIfExists(archive);
    }
  }

  /** The trees are listed first, so that one whose image comes in between is not among them. */
  void collect() throws IOException {
    Set<String> unwanted = new HashSet<>(helper.trees());
    unwanted.removeIf(name -> !name.startsWith(prefix));
    if (Files.isDirectory(images)) {
      Disk.list(images).forEach(image -> unwanted.remove(nameOf(image)));
      for (String name : unwanted) {
        helper.forget(name);
      }
    }
  }
}
