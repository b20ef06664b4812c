package dev.portfire.storage;

import com.google.common.util.concurrent.Striped;
import dev.portfire.fleet.Bucket;
import dev.portfire.fleet.Strongbox;
import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import dev.portfire.vmm.Sparse;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jdbi.v3.core.Handle;

/**
 * A fleet's lockers. The bucket has each, the database has its key, and the home has only copies.
 *
 * <p>A copy is marked with the generation that it equals. A volume's copy loses that mark before a
 * VM may write to it, and what was written counts only once the database has taken it as the next
 * generation. So a host that has lost its lease can change nothing that another will see.
 */
@SuppressWarnings("UnsynchronizedOverridesSynchronized") // each locker has a turn of its own
public final class FleetLockers extends Lockers {
  private static final String MARK = ".generation";

  /** Longer than anything takes from its making to its record. */
  private static final Duration LOOSE_FOR = Duration.ofHours(12);

  /** A copy may be about to be read. */
  private static final Duration IN_USE_FOR = Duration.ofMinutes(30);

  /**
   * Who writes, and the generation that the copy last equalled. The next writer may begin before
   * the last has let go.
   */
  private record Writing(String writer, long generation) {}

  private final Store store;
  private final Bucket bucket;
  private final LockerRows rows;
  private final Pieces pieces;
  private final Path workspace;
  private final Striped<Lock> turns = Striped.lazyWeakLock(1024);

  /** The volumes whose copy here is the newest. */
  private final Map<String, Writing> writing = new ConcurrentHashMap<>();

  public FleetLockers(Path home, Path workspace, Store store, Strongbox strongbox, Bucket bucket)
      throws IOException {
    super(home);
    this.workspace = workspace;
    this.store = store;
    this.bucket = bucket;
    rows = new LockerRows(store, strongbox);
    pieces = new Pieces(bucket);
  }

  /** What a fleet begins with: the home's master keys, or else a new one. */
  public static String masterKeysOf(Path home) throws IOException {
    var own = new MasterKeys(home.resolve(KEY_FILE));
    return own.exist() ? String.join("\n", own.read()) : MasterKeys.random();
  }

  private Undo turn(String id) {
    Lock lock = turns.get(id);
    var turn = new Undo();
    lock.lock();
    turn.own(lock::unlock);
    return turn;
  }

  /** Ahead of work that would be in vain. */
  public void requireBucket() {
    bucket.probe();
  }

  @Override
  public Locker make(Undo undo) throws IOException {
    String id = Ids.next();
    byte[] key = Ids.randomBytes(32);
    undo.own(() -> destroy(id));
    rows.add(id, key);
    mark(Disk.privateDirectory(directory.resolve(id)), 0);
    return lockerOf(id, key);
  }

  private Locker lockerOf(String id, byte[] key) {
    return new Locker(
        directory.resolve(id),
        key,
        () -> mark(directory.resolve(id), publish(id, 0, "locker " + id, _ -> {})));
  }

  private static void mark(Path copy, long generation) throws IOException {
    Disk.writeAtomically(copy.resolve(MARK), Long.toString(generation));
  }

  private LockerRows.Row rowOf(String id) throws IOException {
    return rows.find(id).orElseThrow(() -> new IOException("what it had stored is gone"));
  }

  /** It is fetched, unless the copy here is the newest. */
  @Override
  public Locker open(String id) throws IOException {
    try (var _ = turn(id)) {
      return lockerOf(id, provide(id).key().array());
    }
  }

  private LockerRows.Row provide(String id) throws IOException {
    LockerRows.Row row = rowOf(id);
    Path copy = directory.resolve(id);
    Path mark = copy.resolve(MARK);
    Writing written = writing.get(id);
    if ((written == null || written.generation() != row.generation())
        && !(Files.exists(mark)
            && Files.readString(mark).equals(Long.toString(row.generation())))) {
      writing.remove(id);
      Disk.removeTree(copy);
      Path partial = Files.createTempDirectory(workspace, "locker");
      try {
        pieces.fetch(
            id,
            rows.manifest(id, row.generation())
                .orElseThrow(() -> new IOException("it has just been changed")),
            partial);
        mark(partial, row.generation());
        Files.move(partial, copy, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Disk.removeTree(partial);
      }
    }
    Files.setLastModifiedTime(copy, FileTime.from(Instant.now()));
    return row;
  }

  /** Before a VM may write to the volume. */
  public void beginWriting(String id, String writer) throws IOException {
    try (var _ = turn(id)) {
      long generation = provide(id).generation();
      Files.deleteIfExists(directory.resolve(id).resolve(MARK));
      try (FileChannel names = FileChannel.open(directory.resolve(id))) {
        names.force(true);
      }
      writing.put(id, new Writing(writer, generation));
    }
  }

  /** For a volume that an earlier daemon's VM had, under the same lease. */
  public void goOnWriting(String id, String writer) {
    if (Files.isDirectory(directory.resolve(id))) {
      rows.find(id).ifPresent(row -> writing.put(id, new Writing(writer, row.generation())));
    }
  }

  /**
   * Makes what was written the volume's next generation. Its VM is stopped or gone.
   *
   * @param guard refuses, in that turn of the database's, unless this host may still do so
   */
  public void publishWritten(String id, String writer, String turn, Consumer<Handle> guard)
      throws IOException {
    try (var _ = turn(id)) {
      Optional<LockerRows.Row> row = rows.find(id);
      if (writingOf(id, writer).isPresent() && row.isPresent()) {
        store.writeAlongside(guard);
        writing.put(id, new Writing(writer, publish(id, row.get().generation(), turn, guard)));
      }
    }
  }

  private Optional<Writing> writingOf(String id, String writer) {
    return Optional.ofNullable(writing.get(id)).filter(written -> written.writer().equals(writer));
  }

  /** No VM writes to it any more. What was not published is lost. */
  public void endWriting(String id, String writer, boolean published) {
    try (var _ = turn(id)) {
      Optional<Writing> written = writingOf(id, writer);
      if (written.isPresent() && writing.remove(id, written.get()) && published) {
        Undo.quietly(
            () -> {
              var _ = new Locker(directory.resolve(id), new byte[0]).sync();
              mark(directory.resolve(id), written.get().generation());
            });
      }
    }
  }

  private static List<Path> filesOf(Path copy) throws IOException {
    return Disk.list(copy).stream()
        .filter(
            file -> file.getFileName().toString().matches("(?!(" + KEY + "|" + LOOSE + ")$)[a-z]+"))
        .toList();
  }

  private long publish(String id, long from, String turn, Consumer<Handle> guard)
      throws IOException {
    Manifest next =
        pieces.send(
            id,
            filesOf(directory.resolve(id)),
            from + 1,
            rows.manifest(id, from).orElse(Manifest.EMPTY));
    store.write(
        turn, guard.andThen(transaction -> LockerRows.advance(transaction, id, from, next)));
    if (from > 0) {
      Thread.startVirtualThread(() -> Undo.quietly(() -> pieces.removeStale(id, from + 1, next)));
    }
    return from + 1;
  }

  /**
   * Sends one of a single host's own. The result records it, once the fleet has that host's master
   * keys.
   */
  public Consumer<Handle> takeOver(String id) throws IOException {
    Path copy = directory.resolve(id);
    String wrapped = Disk.readText(copy.resolve(KEY), 1024).strip();
    String manifest = StoredJson.write(pieces.send(id, filesOf(copy), 1, Manifest.EMPTY));
    return transaction ->
        transaction.execute("INSERT INTO lockers VALUES (?, ?, 1, ?, NULL)", id, wrapped, manifest);
  }

  /** Once that is recorded, the home's own is a copy, and has no key. */
  public void tookOver(String id) throws IOException {
    mark(directory.resolve(id), 1);
    Files.deleteIfExists(directory.resolve(id).resolve(KEY));
  }

  @Override
  public void fasten(String id) {
    Undo.quietly(() -> rows.setLoose(id, false));
  }

  @Override
  public void loosen(String id) {
    rows.setLoose(id, true);
  }

  @Override
  public void destroy(String id) throws IOException {
    writing.remove(id);
    Disk.removeTree(directory.resolve(id));
    rows.remove(id);
  }

  /** Settles those that were left loose. The records are only read if there is any. */
  public void sweepLoose(Supplier<Set<String>> records) {
    List<String> loose = rows.looseFor(LOOSE_FOR);
    Set<String> recorded = loose.isEmpty() ? Set.of() : records.get();
    for (String id : loose) {
      if (recorded.contains(id)) {
        fasten(id);
      } else {
        rows.remove(id);
      }
    }
  }

  /** Removes the copies of what is gone, and past the budget those that were used longest ago. */
  public void trimCopies(long budgetBytes, Supplier<Set<String>> inUse) throws IOException {
    record Copy(String id, Instant used, long bytes) {}
    List<Copy> copies = new ArrayList<>();
    for (Path path : Disk.list(directory)) {
      String id = path.getFileName().toString();
      try (var _ = turn(id)) {
        if (!Files.exists(
            path.resolve(KEY))) { // else it is a single host's own, which no record named
          long bytes = 0;
          for (Path file : filesOf(path)) {
            bytes += Sparse.dataBytes(file);
          }
          copies.add(new Copy(id, Files.getLastModifiedTime(path).toInstant(), bytes));
        }
      } catch (NoSuchFileException destroyedMeanwhile) {
        // Which leaves nothing to do.
      }
    }
    Set<String> there = Set.copyOf(rows.among(copies.stream().map(Copy::id).toList()));
    Set<String> busy = inUse.get();
    long over = copies.stream().mapToLong(Copy::bytes).sum() - budgetBytes;
    copies.sort(Comparator.comparing(Copy::used));
    for (Copy copy : copies) {
      try (var _ = turn(copy.id())) {
        Path path = directory.resolve(copy.id());
        if (!there.contains(copy.id())
            || (over > 0
                && !busy.contains(copy.id())
                && !writing.containsKey(copy.id())
                && path.toFile().lastModified()
                    < System.currentTimeMillis() - IN_USE_FOR.toMillis())) {
          Files.deleteIfExists(path.resolve(MARK));
          Disk.removeTree(path);
          over -= copy.bytes();
        }
      }
    }
  }

  @Override
  public int rotate() {
    return rows.rewrap();
  }
}
