package dev.portfire.store;

import static dev.portfire.store.Database.reason;
import static dev.portfire.store.Database.unavailable;

import com.google.common.base.Throwables;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.portfire.model.Deadline;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.jdbi.v3.core.argument.AbstractArgumentFactory;
import org.jdbi.v3.core.argument.Argument;
import org.jdbi.v3.core.config.ConfigRegistry;
import org.jdbi.v3.core.statement.SqlStatements;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** A fleet's database. Every commit is on its disk when it returns. */
public final class Postgres implements Database {
  /** For a connection, new or from the pool. */
  private static final Duration CONNECTING = Duration.ofSeconds(10);

  /** For the database to come back, and say what became of a commit. */
  private static final Duration SETTLING = Duration.ofMinutes(5);

  /**
   * A host that is cut off must not keep its locks. Plans are kept, and one that was made while a
   * table was small would go on reading all of it.
   */
  private static final String SESSION =
      "SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '30s';"
          + " SET enable_seqscan = off; SET jit = off; SET tcp_keepalives_idle = 30;"
          + " SET default_transaction_isolation = 'read committed'";

  private static final String TAKE_TURN = "pg_advisory_xact_lock(hashtextextended(?, 7411))";

  private final PostgresAddress address;
  private final HikariDataSource pool;
  private final Jdbi jdbi;
  private final Set<Connection> busy = ConcurrentHashMap.newKeySet();
  private final AtomicLong failures = new AtomicLong();
  private volatile boolean reachable = true;

  private Postgres(PostgresAddress address, int connections) {
    this.address = address;
    // The pool would ask a connection how it is whenever that has rested for half a second.
    System.setProperty("com.zaxxer.hikari.aliveBypassWindowMs", "30000");
    var config = new HikariConfig();
    config.setDataSource(address.source(WAIT.plusSeconds(5)));
    config.setPoolName("database");
    config.setMaximumPoolSize(connections);
    config.setMinimumIdle(1);
    config.setConnectionTimeout(CONNECTING.toMillis());
    config.setInitializationFailTimeout(-1);
    config.setConnectionInitSql(SESSION);
    pool = new HikariDataSource(config);
    jdbi = configured(Jdbi.create(pool));
  }

  /** Makes its tables, or brings them up to date. */
  public static Store open(PostgresAddress address, int connections) {
    return open(address, connections, PostgresSchema.CURRENT);
  }

  static Store open(PostgresAddress address, int connections, PostgresSchema schema) {
    schema.reach(address);
    return new Store(new Postgres(address, connections));
  }

  /** For tools, which neither make nor migrate them. */
  public static Store openExisting(PostgresAddress address) {
    if (PostgresSchema.CURRENT.versionAt(address) == 0) {
      throw new SetupException(address + " has none of Portfire's tables yet");
    }
    return new Store(new Postgres(address, 2));
  }

  private static Jdbi configured(Jdbi jdbi) {
    jdbi.getConfig(SqlStatements.class).setUnusedBindingAllowed(true);
    return jdbi.registerArgument(new Texts());
  }

  /** Its text cannot hold a NUL. No name has one, so a search for such a name must find nothing. */
  public static String storable(String text) {
    return text.replace('\0', '\uFFFD');
  }

  private static final class Texts extends AbstractArgumentFactory<String> {
    Texts() {
      super(Types.VARCHAR);
    }

    @Override
    protected Argument build(String value, ConfigRegistry config) {
      return (position, statement, _) -> statement.setString(position, storable(value));
    }
  }

  /** A connection of its own, which no other work can hold up. It hears when news is posted. */
  public Line line(Duration patience) {
    return new Line(patience);
  }

  /** One thread uses it. It connects anew after a failure. */
  public final class Line implements Closeable {
    private final Jdbi own;
    private @Nullable Handle handle;

    /** By then the pool must have a connection again, given that this line has one. */
    private @Nullable Deadline refill;

    private Line(Duration patience) {
      own = configured(Jdbi.create(address.source(patience)));
    }

    /** Whether this works decides whether other work is tried at all. */
    public <T> T ask(Function<Handle, T> statements) {
      requirePool();
      try {
        if (handle == null) {
          handle = own.open();
          handle.createScript(SESSION + "; LISTEN " + News.CHANNEL).execute();
        }
        T answer = statements.apply(handle);
        reachable = true;
        return answer;
      } catch (JdbiException e) {
        reachable = false;
        refill = null;
        close();
        throw failed(e);
      }
    }

    /** A server that keeps this connection and allows no other is out of reach all the same. */
    private void requirePool() {
      if (pool.getHikariPoolMXBean().getTotalConnections() > 0) {
        refill = null;
      } else if (refill == null) {
        refill = Deadline.in(CONNECTING);
      } else if (refill.hasPassed()) {
        reachable = false;
        throw unavailable("it takes no new connection from this host");
      }
    }

    /** Returns early if news is posted, or the connection ends. */
    public void rest(Duration time) throws InterruptedException {
      if (handle == null) {
        Thread.sleep(time);
        return;
      }
      try {
        handle
            .getConnection()
            .unwrap(PGConnection.class)
            .getNotifications((int) Math.max(1, time.toMillis()));
      } catch (SQLException e) {
        var _ = failed(e);
        close();
      }
    }

    @Override
    public void close() {
      Handle old = handle;
      handle = null;
      try {
        if (old != null) {
          old.close();
        }
      } catch (JdbiException broken) {
        // It is closed all the same.
      }
    }
  }

  /** Ends the waits of all that is under way. */
  public void hangUp() {
    busy.forEach(
        connection -> {
          try {
            connection.abort(Runnable::run);
          } catch (SQLException closedMeanwhile) {
            // Its user hears of that.
          }
        });
  }

  /** Rises whenever something may have been left half done. */
  public long failures() {
    return failures.get();
  }

  private Refusal failed(Exception failure) {
    failures.incrementAndGet();
    if (isBreak(failure) && !pool.isClosed()) { // the other connections have most likely ended too
      pool.getHikariPoolMXBean().softEvictConnections();
    }
    return unavailable(reason(failure));
  }

  static boolean isBreak(Exception failure) {
    return Throwables.getCausalChain(failure).stream()
        .anyMatch(
            cause ->
                cause instanceof SQLException e
                    && String.valueOf(e.getSQLState()).matches("08...|57P.."));
  }

  private interface Work<T> {
    T on(Handle handle) throws SQLException;
  }

  /**
   * A statement that was kept fails once if a later release has added a column to what it returns.
   */
  private static boolean isOutdated(Refusal refusal) {
    return refusal.getMessage().contains("cached plan must not change result type");
  }

  private <T> T withHandle(Work<T> work) {
    try {
      return attempt(work);
    } catch (Refusal refusal) {
      if (!isOutdated(refusal)) {
        throw refusal;
      }
      pool.getHikariPoolMXBean().softEvictConnections();
      return attempt(work);
    }
  }

  private <T> T attempt(Work<T> work) {
    if (!reachable) {
      failures.incrementAndGet();
      throw unavailable("this host cannot reach it");
    }
    try (Handle handle = jdbi.open()) {
      Connection bare = handle.getConnection().unwrap(Connection.class);
      busy.add(bare);
      try {
        return work.on(handle);
      } finally {
        busy.remove(bare);
      }
    } catch (JdbiException | SQLException e) {
      throw failed(e);
    }
  }

  @Override
  public <T> T read(Function<Handle, T> query) {
    return withHandle(query::apply);
  }

  /** Only in a transaction does the driver fetch rows as they are needed. */
  @Override
  public <T> T readAtLength(Function<Handle, T> query) {
    return withHandle(handle -> handle.inTransaction(query::apply));
  }

  @Override
  public void writeSingly(Consumer<Handle> statements) {
    var _ =
        withHandle(
            handle -> {
              statements.accept(handle);
              return true;
            });
  }

  @Override
  public void write(@Nullable String turn, Consumer<Handle> change) {
    if (turn == null) {
      writeSingly(handle -> handle.useTransaction(change::accept));
      return;
    }
    String id = Ids.next();
    var committing = new AtomicBoolean();
    try {
      write(
          null,
          transaction -> {
            transaction.execute(
                "INSERT INTO commits SELECT ?, now_ms() FROM " + TAKE_TURN, id, turn);
            change.accept(transaction);
            committing.set(true);
          });
    } catch (Refusal refusal) {
      if (!committing.get() || !wasMade(id, turn)) {
        throw refusal;
      }
    }
  }

  /** Once its turn can be had, the transaction is over, one way or the other. */
  private boolean wasMade(String id, String turn) {
    for (var deadline = Deadline.in(SETTLING); !deadline.hasPassed() && !pool.isClosed(); ) {
      try {
        return readAtLength(
            transaction -> {
              transaction.select("SELECT 1 FROM " + TAKE_TURN, turn).mapTo(int.class).one();
              return transaction
                      .select("SELECT count(*) FROM commits WHERE id = ?", id)
                      .mapTo(int.class)
                      .one()
                  > 0;
            });
      } catch (Refusal stillAway) {
        Undo.quietly(() -> Waits.sleep(Duration.ofMillis(250)));
      }
    }
    return false;
  }

  /** Removes the marks of commits that nobody will ask about any more. */
  public void forgetCommits() {
    writeSingly(
        handle ->
            handle.execute(
                "DELETE FROM commits WHERE made_at < now_ms() - ?", 2 * SETTLING.toMillis()));
  }

  @Override
  public void sync() {}

  /** Every wait for it ends by itself. */
  @Override
  public void probe() {}

  @Override
  public boolean isWritable() {
    return reachable;
  }

  @Override
  public void close() {
    pool.close();
  }
}
