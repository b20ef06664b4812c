package dev.portfire.store;

import static dev.portfire.store.Database.reason;
import static dev.portfire.store.Database.unavailable;

import dev.portfire.model.Deadline;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.SQLException;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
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

/** SQLite in WAL mode: one writer, and readers beside it. Several processes may share the file. */
final class Sqlite implements Database {
  private static final Logger LOG = Logger.getLogger(Store.class.getName());

  private final Path file;
  private final Handle writer;
  private final ReentrantLock writing = new ReentrantLock(true);
  private final BlockingQueue<Handle> readers =
      new ArrayBlockingQueue<>(Store.CONNECTIONS - 1, true);
  private final Undo connections = new Undo();
  private volatile boolean writable = true;

  private Sqlite(Path file) {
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

  static Sqlite open(Path file, Migrations schema, Migrations.Backup backup) throws IOException {
    try {
      Files.createFile(
          file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    } catch (FileAlreadyExistsException e) {
      // SQLite gives its other files the mode of this one.
    }
    try {
      schema.reach(file, backup);
      return new Sqlite(file);
    } catch (JdbiException e) {
      throw unusable(file, e);
    }
  }

  static Sqlite openExisting(Path file) {
    if (!Files.isRegularFile(file)) {
      throw new SetupException("there is no " + file + ", or this user may not read it");
    }
    try (Handle database = connect(file)) {
      Migrations.CURRENT.versionOf(file, database);
      return new Sqlite(file);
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

  @Override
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

  @Override
  public void write(@Nullable String turn, Consumer<Handle> change) {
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

  @Override
  public void sync() {
    try (FileChannel log = FileChannel.open(Path.of(file + "-wal"))) {
      log.force(false);
    } catch (IOException e) {
      throw unavailable(reason(e));
    }
  }

  static void copy(Path file, Path target) {
    try (Handle database = connect(file)) {
      database.execute("VACUUM INTO ?", target.toString());
    } catch (JdbiException e) {
      throw new SetupException("cannot copy " + file + ": " + reason(e), e);
    }
  }

  @Override
  public void probe() {
    lock();
    writing.unlock();
  }

  @Override
  public boolean isWritable() {
    return writable;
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
