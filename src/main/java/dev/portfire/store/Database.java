package dev.portfire.store;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.Closeable;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.JdbiException;
import org.jspecify.annotations.Nullable;

/** What SQLite and PostgreSQL do differently. {@link Store} says what each method promises. */
interface Database extends Closeable {
  Duration WAIT = Duration.ofSeconds(30);

  <T> T read(Function<Handle, T> query);

  default <T> T readAtLength(Function<Handle, T> query) {
    return read(query);
  }

  void write(@Nullable String turn, Consumer<Handle> change);

  default void writeSingly(Consumer<Handle> statements) {
    write(null, statements);
  }

  void sync();

  void probe();

  boolean isWritable();

  @Override
  void close();

  /** Jdbi's own message has the statement's arguments, which may be users' data. */
  static String reason(Exception failure) {
    Throwable cause = failure instanceof JdbiException ? failure.getCause() : failure;
    return cause == null
        ? failure.getClass().getSimpleName()
        : Text.printable(Text.cause(cause), 200);
  }

  static Refusal unavailable(String reason) {
    return new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "the database failed: " + reason);
  }
}
