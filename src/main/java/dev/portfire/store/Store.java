package dev.portfire.store;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * The database: one host's SQLite, or a fleet's PostgreSQL.
 *
 * <p>A commit survives the death of the process at once, and the death of the host after {@link
 * #sync}. Every failure is a {@link Refusal}.
 */
public final class Store implements Closeable {
  /** More threads than this are never inside SQLite, where each holds a carrier thread. */
  public static final int CONNECTIONS = 4;

  private final Database database;
  private final News news = new News(this);
  private final Semaphore scans = new Semaphore(CONNECTIONS - 2, true);
  private final Map<String, Semaphore> scanning = new ConcurrentHashMap<>();

  Store(Database database) {
    this.database = database;
  }

  /** Makes the database, or brings it up to date. */
  public static Store open(Path file, Migrations schema, Migrations.Backup backup)
      throws IOException {
    return new Store(Sqlite.open(file, schema, backup));
  }

  /** For tools, which neither make nor migrate one. */
  public static Store openExisting(Path file) {
    return new Store(Sqlite.openExisting(file));
  }

  /** Whether other hosts use it too. */
  public boolean isShared() {
    return !(database instanceof Sqlite);
  }

  /** Only of one that is shared. */
  public Postgres postgres() {
    return (Postgres) database;
  }

  public News news() {
    return news;
  }

  /** A query that takes over 30 s is stopped. */
  public <T> T read(Function<Handle, T> query) {
    return database.read(query);
  }

  /** The first column of each row. */
  public <T> List<T> column(Class<T> type, String query, Object... values) {
    return read(handle -> handle.select(query, values).mapTo(type).list());
  }

  /** For a query that may be long. Each tenant has one at a time, and a reader is always left. */
  public <T> T scan(@Nullable String tenant, Function<Handle, T> query) {
    try (var held = new Undo()) {
      for (Semaphore turn :
          List.of(
              scanning.computeIfAbsent(requireNonNullElse(tenant, ""), _ -> new Semaphore(1, true)),
              scans)) {
        if (!turn.tryAcquire(Database.WAIT.toNanos(), TimeUnit.NANOSECONDS)) {
          throw Database.unavailable("it is too busy");
        }
        held.own(turn::release);
      }
      return database.readAtLength(query);
    } catch (InterruptedException e) {
      throw Database.unavailable(Database.reason(e));
    }
  }

  /** All of the change is made, or none. */
  public void write(Consumer<Handle> change) {
    write("", change);
  }

  /**
   * Changes with the same turn are made one after another, on all hosts. A tenant's turn is its
   * name.
   */
  public void write(String turn, Consumer<Handle> change) {
    database.write(turn, change);
  }

  /**
   * For what every run does. It takes no turn, so each statement must hold its own conditions.
   * After a failure, a shared database may have made the change all the same.
   */
  public void writeAlongside(Consumer<Handle> change) {
    database.write(null, change);
  }

  /** The same for one statement. It returns how many rows that changed. */
  public int change(String statement, @Nullable Object... values) {
    return changing(handle -> handle.execute(statement, values));
  }

  /** The same for a statement that returns something. */
  public <T> T changing(Function<Handle, T> statement) {
    List<T> result = new ArrayList<>();
    database.writeSingly(handle -> result.add(statement.apply(handle)));
    return result.getFirst();
  }

  /** Puts every commit so far on the disk, without holding up the next. */
  public void sync() {
    database.sync();
  }

  /** Writes a consistent copy, while others go on writing. */
  public static void copy(Path file, Path target) {
    Sqlite.copy(file, target);
  }

  /** Fails if a writer has been stuck for long. */
  public void probe() {
    database.probe();
  }

  /** Whether the last write worked. */
  public boolean isWritable() {
    return database.isWritable();
  }

  @Override
  public void close() {
    database.close();
  }
}
