package dev.portfire.vmm;

import dev.portfire.model.Chore;
import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * This process, among those that use one home. It holds a lock for as long as it lives, which is
 * how the others tell its VMs from the leavings of a crash.
 */
public final class Owner implements Closeable {
  private static final Duration JOIN_WAIT = Duration.ofMinutes(2);

  private final String id = Ids.next();
  private final Path owners;
  private final Closeable lock;

  public Owner(Path home) throws IOException {
    owners = Disk.privateDirectory(home.resolve("owners"));
    try (var _ = exclusively()) {
      lock = Disk.lock(Files.createDirectory(workspace()).resolve("lock"), Duration.ZERO);
    }
  }

  public String id() {
    return id;
  }

  /** A private directory on the home's file system, which is removed even after a crash. */
  public Path workspace() {
    return owners.resolve(id);
  }

  public boolean isAlive(String owner) throws IOException {
    return owner.equals(id) || Disk.isLocked(owners.resolve(owner).resolve("lock"));
  }

  /** Removes dead owners' workspaces. Then, if no other owner is left, does the chore. */
  public void tidy(Chore.Work whenAlone) throws IOException {
    try (var _ = exclusively()) {
      boolean alone = true;
      for (Path other : Disk.list(owners)) {
        if (!Files.isDirectory(other) || other.equals(workspace())) {
          continue;
        }
        if (isAlive(other.getFileName().toString())) {
          alone = false;
        } else {
          Disk.removeTree(other);
        }
      }
      if (alone) {
        whenAlone.run();
      }
    }
  }

  private Closeable exclusively() throws IOException {
    return Disk.lock(owners.resolve("joining.lock"), JOIN_WAIT);
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      Disk.removeTree(workspace());
    }
  }
}
