package dev.portfire.storage;

import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import java.util.Set;
import java.util.logging.Logger;

/**
 * The home's lockers. One is marked loose while a record may not name it: from its making until its
 * record is written, and from before its record is removed. Only those are swept, so a database
 * from an old backup destroys nothing.
 */
public sealed class Lockers permits FleetLockers {
  /** In the home. */
  public static final String KEY_FILE = "storage.keys";

  private static final Logger LOG = Logger.getLogger(Lockers.class.getName());
  static final String KEY = "key";
  static final String LOOSE = "loose";

  final Path directory;
  private final MasterKeys masters;

  public Lockers(Path home) throws IOException {
    directory = Disk.privateDirectory(home.resolve("lockers"));
    masters = new MasterKeys(home.resolve(KEY_FILE));
  }

  /**
   * Before one home's master keys replace another's, whose lockers may need a key that is newer.
   */
  public static void addKeys(Path fromHome, Path toHome) throws IOException {
    new MasterKeys(toHome.resolve(KEY_FILE)).addAll(new MasterKeys(fromHome.resolve(KEY_FILE)));
  }

  /** It is loose. Unless the undo is kept, it is destroyed. */
  public synchronized Locker make(Undo undo) throws IOException {
    ensureMaster();
    String id = Ids.next();
    undo.own(() -> destroy(id));
    Files.createFile(Disk.privateDirectory(directory.resolve(id)).resolve(LOOSE));
    byte[] key = Ids.randomBytes(32);
    Files.writeString(directory.resolve(id).resolve(KEY), masters.wrap(id, key) + "\n");
    return new Locker(directory.resolve(id), key);
  }

  /** A new key in place of one that has gone missing would hide that until it is too late. */
  private void ensureMaster() throws IOException {
    if (!masters.exist()) {
      if (!Disk.list(directory).isEmpty()) {
        throw new IOException(KEY_FILE + " is missing. Put it back from a backup");
      }
      masters.addNew();
    }
  }

  public synchronized Locker open(String id) throws IOException {
    return new Locker(
        directory.resolve(id),
        keyOf(id).orElseThrow(() -> new IOException("no key in " + KEY_FILE + " opens it")));
  }

  private Optional<byte[]> keyOf(String id) throws IOException {
    return masters.unwrap(id, Disk.readText(directory.resolve(id).resolve(KEY), 1024));
  }

  /** Its record is written. If this fails, the next start does it. */
  public void fasten(String id) {
    Undo.quietly(() -> Files.deleteIfExists(directory.resolve(id).resolve(LOOSE)));
  }

  /** Its record is about to be removed. */
  public void loosen(String id) {
    if (Files.exists(directory.resolve(id))) {
      Undo.quietly(() -> Files.write(directory.resolve(id).resolve(LOOSE), new byte[0]));
    }
  }

  /** The key goes first, and is overwritten where it lies. */
  public void destroy(String id) throws IOException {
    Path key = directory.resolve(id).resolve(KEY);
    synchronized (this) {
      if (Files.exists(key)) {
        Files.write(
            key,
            new byte[(int) Files.size(key)],
            StandardOpenOption.WRITE,
            StandardOpenOption.SYNC);
        Files.delete(key);
      }
    }
    Disk.removeTree(directory.resolve(id));
  }

  /** At the start, before any is made. */
  public void sweep(Set<String> recorded) throws IOException {
    for (Path locker : Disk.list(directory)) {
      String id = locker.getFileName().toString();
      if (recorded.contains(id)) {
        fasten(id);
      } else if (Files.exists(locker.resolve(LOOSE)) || !Files.exists(locker.resolve(KEY))) {
        destroy(id);
      } else {
        LOG.warning("the database does not know " + locker + ", which is left as it is");
      }
    }
  }

  /**
   * Wraps every locker's key anew, and then forgets the old master key. Returns how many there
   * were.
   */
  public synchronized int rotate() throws IOException {
    ensureMaster();
    masters.addNew();
    int count = 0;
    for (Path locker : Disk.list(directory)) {
      String id = locker.getFileName().toString();
      Optional<byte[]> key = Files.exists(locker.resolve(KEY)) ? keyOf(id) : Optional.empty();
      if (key.isPresent()) {
        Disk.writeAtomically(locker.resolve(KEY), masters.wrap(id, key.get()) + "\n");
        count++;
      }
    }
    masters.dropOld();
    return count;
  }
}
