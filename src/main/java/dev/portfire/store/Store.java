package dev.portfire.store;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.logging.Logger;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.jdbi.v3.core.statement.SqlStatements;
import org.jspecify.annotations.Nullable;
import org.sqlite.ProgressHandler;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteDataSource;

/**
 * SQLite in WAL mode: one writer, and readers beside it. Several processes may share the file.
 *
 * <p>A commit survives the death of the process at once, and the death of the host after {@link
 * #sync}. Every failure is a {@link Refusal}.
 */
public final class Store implements Closeable {
  /** More threads than this are never inside SQLite, where each holds a carrier thread. */
  public static final int CONNECTIONS = 4;

  private static final Logger LOG = Logger.getLogger(Store.class.getName());
  private static final Duration WAIT = Duration.ofSeconds(30);

  private final Path file;
  private final Handle writer;
  private final ReentrantLock writing = new ReentrantLock(true);
  private final BlockingQueue<Handle> readers = new ArrayBlockingQueue<>(CONNECTIONS - 1, true);
  private final Semaphore scans = new Semaphore(CONNECTIONS - 2, true);
  private final Map<String, Semaphore> scanning = new ConcurrentHashMap<>();
  private final Undo connections = new Undo();
  private volatile boolean writable = true;

  private Store(Path file) {
    this.file = file;
    try (var undo = new Undo()) {
      writer = connect(file);
      undo.own(writer);
      while (readers.remainingCapacity() > 0) {
        Handle reader = connect(file);
        undo.own(reader);
        readers.add(reader);
      }
      connections.own(undo.handOver());
    }
  }

  /** Makes the database, or brings it up to date. */
  public static Store open(Path file, Migrations schema, Migrations.Backup backup)
      throws IOException {
    try {
      Files.createFile(
          file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    } catch (FileAlreadyExistsException e) {
      // SQLite gives its other files the mode of this one.
    }
    try {
      schema.reach(file, backup);
      return new Store(file);
    } catch (JdbiException e) {
      throw unusable(file, e);
    }
  }

  /** For tools, which neither make nor migrate one. */
  public static Store openExisting(Path file) {
    if (!Files.isRegularFile(file)) {
      throw new SetupException("there is no " + file + ", or this user may not read it");
    }
    try (Handle database = connect(file)) {
      Migrations.CURRENT.versionOf(file, database);
      return new Store(file);
    } catch (JdbiException e) {
      throw unusable(file, e);
    }
  }

  private static SetupException unusable(Path file, JdbiException failure) {
    return new SetupException("cannot open " + file + ": " + reason(failure), failure);
  }

  static SQLiteDataSource source(Path file) {
    var config = new SQLiteConfig();
    config.setJournalMode(SQLiteConfig.JournalMode.WAL);
    config.setSynchronous(SQLiteConfig.SynchronousMode.NORMAL);
    config.setBusyTimeout((int) WAIT.toMillis());
    config.setJournalSizeLimit(16 << 20);
    config.setCacheSize(-512); // in KiB. The kernel's page cache has the rest
    config.setPragma(SQLiteConfig.Pragma.SECURE_DELETE, "true");
    config.setTempStore(SQLiteConfig.TempStore.MEMORY);
    config.setGetGeneratedKeys(false);
    config.enforceForeignKeys(true);
    var source = new SQLiteDataSource(config);
    source.setUrl("jdbc:sqlite:" + file.toUri());
    return source;
  }

  static Handle connect(Path file) {
    Jdbi jdbi = Jdbi.create(source(file));
    jdbi.getConfig(SqlStatements.class).setUnusedBindingAllowed(true);
    return jdbi.setStatementBuilderFactory(_ -> new Statements()).open();
  }

  /** A query that takes over 30 s is stopped. */
  public <T> T read(Function<Handle, T> query) {
    Handle reader = null;
    try {
      reader = readers.poll(WAIT.toNanos(), TimeUnit.NANOSECONDS);
      if (reader == null) {
        throw unavailable("it is too busy");
      }
      stopAt(reader, Deadline.in(WAIT));
      return query.apply(reader);
    } catch (JdbiException | SQLException | InterruptedException e) {
      throw unavailable(reason(e));
    } finally {
      if (reader != null) {
        readers.add(reader);
      }
    }
  }

  /** For a query that may be long. Each tenant has one at a time, and a reader is always left. */
  public <T> T scan(@Nullable String tenant, Function<Handle, T> query) {
    try (var held = new Undo()) {
      for (Semaphore turn :
          List.of(
              scanning.computeIfAbsent(requireNonNullElse(tenant, ""), _ -> new Semaphore(1, true)),
              scans)) {
        if (!turn.tryAcquire(WAIT.toNanos(), TimeUnit.NANOSECONDS)) {
          throw unavailable("it is too busy");
        }
        held.own(turn::release);
      }
      return read(query);
    } catch (InterruptedException e) {
      throw unavailable(reason(e));
    }
  }

  private static void stopAt(Handle reader, Deadline deadline) throws SQLException {
    ProgressHandler.setHandler(
        reader.getConnection(),
        100_000,
        new ProgressHandler() {
          @Override
          protected int progress() {
            return deadline.hasPassed() ? 1 : 0;
          }
        });
  }

  /** All of the change is made, or none. */
  public void write(Consumer<Handle> change) {
    lock();
    try {
      transact(change);
      if (!writable) {
        LOG.info("the database can be written again");
      }
      writable = true;
    } catch (JdbiException e) {
      if (writable && !writer.isClosed()) {
        LOG.warning("cannot write to " + file + ": " + reason(e));
      }
      writable = false;
      throw unavailable(reason(e));
    } finally {
      writing.unlock();
    }
  }

  /** In SQL, since the driver loses track of a transaction that SQLite rolled back by itself. */
  private void transact(Consumer<Handle> change) {
    writer.execute("BEGIN IMMEDIATE");
    try {
      change.accept(writer);
      writer.execute("COMMIT");
    } catch (RuntimeException | Error e) {
      try {
        writer.execute("ROLLBACK");
      } catch (JdbiException rolledBackAlready) {
        e.addSuppressed(rolledBackAlready);
      }
      throw e;
    }
  }

  private void lock() {
    try {
      if (!writing.tryLock(WAIT.toNanos(), TimeUnit.NANOSECONDS)) {
        throw unavailable("it is too busy");
      }
    } catch (InterruptedException e) {
      throw unavailable(reason(e));
    }
  }

  /** Puts every commit so far on the disk, without holding up the next. */
  public void sync() {
    try (FileChannel log = FileChannel.open(Path.of(file + "-wal"))) {
      log.force(false);
    } catch (IOException e) {
      throw unavailable(reason(e));
    }
  }

  /** Writes a consistent copy, while others go on writing. */
  public static void copy(Path file, Path target) {
    try (Handle database = connect(file)) {
      database.execute("VACUUM INTO ?", target.toString());
    } catch (JdbiException e) {
      throw new SetupException("cannot copy " + file + ": " + reason(e), e);
    }
  }

  /** Fails if a writer has been stuck for long. */
  public void probe() {
    lock();
    writing.unlock();
  }

  /** Whether the last write worked. */
  public boolean isWritable() {
    return writable;
  }

  /** Jdbi's own message has the statement's arguments, which may be users' data. */
  private static String reason(Exception failure) {
    Throwable cause = failure instanceof JdbiException ? failure.getCause() : failure;
    return cause == null
        ? failure.getClass().getSimpleName()
        : Text.printable(Text.cause(cause), 200);
  }

  private static Refusal unavailable(String reason) {
    return new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "the database failed: " + reason);
  }

  @Override
  public void close() {
    writing.lock();
    try {
      connections.close();
    } finally {
      writing.unlock();
    }
  }
}
