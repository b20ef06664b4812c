package dev.portfire.store;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jdbi.v3.core.statement.DefaultStatementBuilder;
import org.jdbi.v3.core.statement.StatementContext;

/**
 * Keeps one connection's prepared statements, since preparing a short one takes longer than running
 * it. One that is in use is not here, so the same query may run inside itself.
 */
final class Statements extends DefaultStatementBuilder {
  private static final int MOST = 64;

  private final SequencedMap<String, PreparedStatement> idle = new LinkedHashMap<>();

  /** Jdbi closes one under its text as it was written, and creates it under that as it is run. */
  private final IdentityHashMap<Statement, String> busy = new IdentityHashMap<>();

  @Override
  public PreparedStatement create(Connection connection, String sql, StatementContext context)
      throws SQLException {
    PreparedStatement known = idle.remove(sql);
    PreparedStatement statement = known != null ? known : super.create(connection, sql, context);
    busy.put(statement, sql);
    return statement;
  }

  /** The driver closes one that has failed. Its arguments may be large, and are let go. */
  @Override
  public void close(Connection connection, String written, Statement statement)
      throws SQLException {
    String sql = busy.remove(statement);
    if (sql == null
        || !(statement instanceof PreparedStatement prepared)
        || prepared.isClosed()
        || idle.containsKey(sql)) {
      super.close(connection, written, statement);
      return;
    }
    prepared.clearParameters();
    idle.put(sql, prepared);
    if (idle.size() > MOST) {
      idle.pollFirstEntry().getValue().close();
    }
  }
}
