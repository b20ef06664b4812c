package dev.portfire.pool;

import dev.portfire.model.Disk;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Undo;
import dev.portfire.template.Traits;
import dev.portfire.vmm.Drives;
import dev.portfire.vmm.Helper;
import dev.portfire.vmm.Machine;
import dev.portfire.vmm.Snapshotter;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** One machine's snapshot: opened at first use, and made again when it is missing or damaged. */
final class Snapshot implements Closeable {
  private static final Logger LOG = Logger.getLogger(Snapshot.class.getName());

  /** So many restores in a row failing condemn a snapshot whose checksums are right. */
  private static final int MAX_FAILURES = 3;

  private final Snapshotter snapshotter;
  private final Machine machine;
  private final Traits traits;
  private final SnapshotFiles files;
  private final Path workspace;
  private final Limits defaults;
  private final Patience patience;
  private final AtomicInteger failures = new AtomicInteger();

  /** Restores share it. Opening and closing the source take it alone. */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private Snapshotter.@Nullable Source source;
  private String stamp = "";
  private volatile long lastUsed = System.nanoTime();

  Snapshot(
      Snapshotter snapshotter,
      Machine machine,
      Traits traits,
      Path directory,
      Path workspace,
      Limits defaults,
      Patience patience) {
    this.snapshotter = snapshotter;
    this.machine = machine;
    this.traits = traits;
    this.files = new SnapshotFiles(directory, machine.snapshotFiles());
    this.workspace = workspace;
    this.defaults = defaults;
    this.patience = patience;
  }

  /** A writable machine needs its drives. */
  Guest restore(@Nullable Drives drives) throws IOException {
    lastUsed = System.nanoTime();
    for (boolean repaired = false; ; repaired = true) {
      lock.readLock().lock();
      try {
        if (source != null && (repaired || isUsable())) {
          return restoreFrom(source, drives);
        }
      } finally {
        lock.readLock().unlock();
      }
      repair();
    }
  }

  private Guest restoreFrom(Snapshotter.Source open, @Nullable Drives drives) throws IOException {
    try {
      Guest guest =
          Guest.connect(
              drives == null ? open.restore() : open.restore(drives),
              machine.shape(),
              traits,
              Start.RESTORED,
              defaults,
              patience);
      failures.set(0);
      return guest;
    } catch (IOException e) {
      if (!(e instanceof Helper.Failure)) {
        failures.incrementAndGet();
      }
      throw e;
    }
  }

  private void repair() throws IOException {
    lock.writeLock().lock();
    try {
      if (!isUsable()) {
        close();
        open();
      }
    } finally {
      lock.writeLock().unlock();
    }
  }

  private boolean isUsable() {
    return source != null && failures.get() < MAX_FAILURES && files.stamp().equals(stamp);
  }

  private void open() throws IOException {
    Path directory = files.directory();
    try (var _ = Disk.lock(Path.of(directory + ".lock"), patience.boot().multipliedBy(5))) {
      if (Files.exists(directory) && (failures.get() >= MAX_FAILURES || !files.isWhole())) {
        LOG.warning(
            "the snapshot for "
                + machine.shape()
                + " is damaged or does not restore, so it is made again");
        Disk.removeTree(directory);
      }
      failures.set(0);
      if (!Files.exists(directory)) {
        capture();
      }
      stamp = files.stamp();
      source = snapshotter.open(machine, directory);
    }
  }

  private void capture() throws IOException {
    // The VMM writes all of the memory, and what is not zero is then copied.
    long neededMib = machine.shape().memoryMib() + 256L;
    if (Files.getFileStore(workspace).getUsableSpace() >> 20 < neededMib) {
      throw new IOException("making a snapshot needs " + neededMib + " MiB of free disk");
    }
    LOG.info("making a snapshot for " + machine.shape() + " ...");
    long began = System.nanoTime();
    Path partial = Files.createTempDirectory(workspace, "snapshot");
    try {
      snapshotter.capture(
          machine, vm -> Guest.prepareSnapshot(vm, machine, traits, defaults, patience), partial);
      new SnapshotFiles(partial, machine.snapshotFiles()).seal();
      Files.move(partial, files.directory(), StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Disk.removeTree(partial);
    }
    LOG.info(
        "making a snapshot: done in "
            + Duration.ofNanos(System.nanoTime() - began).toSeconds()
            + " s");
  }

  /** Gives back the memory that an open snapshot holds. Its files stay. */
  void closeIfIdle(Duration idle) {
    if (System.nanoTime() - lastUsed > idle.toNanos() && lock.writeLock().tryLock()) {
      try {
        close();
      } finally {
        lock.writeLock().unlock();
      }
    }
  }

  Machine machine() {
    return machine;
  }

  /** When it was last restored from. */
  Instant lastUse() {
    return Instant.now().minusNanos(System.nanoTime() - lastUsed);
  }

  /** Unless it is being made or restored from. It is made again if it is wanted. */
  void remove() throws IOException {
    if (lock.writeLock().tryLock()) {
      try {
        close();
        Disk.removeTree(files.directory());
      } finally {
        lock.writeLock().unlock();
      }
    }
  }

  /** The caller holds the write lock. */
  @Override
  public void close() {
    if (source != null) {
      Undo.quietly(source);
      source = null;
    }
  }
}
