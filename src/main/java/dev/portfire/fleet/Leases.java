package dev.portfire.fleet;

import dev.portfire.model.Place;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;

/** The table of hosts. */
public final class Leases {
  /** Of one that takes new work. */
  private static final String SERVING = "ready AND NOT draining AND fresh_until > now_ms()";

  private static final String OFFERING = "(? = '' OR ? = ANY (offers))";
  private static final String PLACE = "SELECT id, host, port FROM leases WHERE ";

  /** What a host learns when it renews its lease. */
  record Renewal(boolean draining, long notices, String senior, boolean seniorIsThere) {}

  private final Store store;

  public Leases(Store store) {
    this.store = store;
  }

  /**
   * Takes up the lease that this home had, if it is still there. A copy of the home has another
   * address. Returns the last notice heard under it.
   */
  Optional<Long> resume(String id, String process, Member host) {
    return store.changing(
        database ->
            database
                .select(
                    "UPDATE leases SET process = ?, version = ?, ready = false, drained = false,"
                        + " ends_at = now_ms() + ? WHERE id = ? AND name = ? AND host = ? AND port"
                        + " = ? RETURNING heard",
                    process,
                    host.version(),
                    host.lease().toMillis(),
                    id,
                    host.name(),
                    host.host(),
                    host.port())
                .mapTo(long.class)
                .findOne());
  }

  void acknowledge(String id, long heard) {
    store.change("UPDATE leases SET heard = greatest(heard, ?) WHERE id = ?", heard, id);
  }

  /** Returns the newest notice, or nothing if another host has the name. It can be repeated. */
  Optional<Long> join(String id, String process, Member host, boolean draining) {
    store.change("DELETE FROM leases WHERE name = ? AND ends_at < now_ms()", host.name());
    store.change(
        "INSERT INTO leases SELECT ?, ?, ?, ?, ?, ?, '{}', now_ms(), notices, 0, now_ms() + ?, ?"
            + " FROM fleet ON CONFLICT DO NOTHING",
        id,
        host.name(),
        process,
        host.host(),
        host.port(),
        host.version(),
        host.lease().toMillis(),
        draining);
    return store.column(Long.class, "SELECT heard FROM leases WHERE id = ?", id).stream()
        .findFirst();
  }

  /** Empty if the lease is gone, or another process has taken it up. */
  static Optional<Renewal> renew(
      Handle database,
      String id,
      String process,
      Member host,
      long heard,
      Member.Report now,
      boolean drained) {
    return database
        .select(
            """
            UPDATE leases SET heard = greatest(heard, ?), fresh_until = now_ms() + ?, ends_at = now_ms() + ?,
              offers = string_to_array(?, ','), ready = ?, drained = draining AND ?,
              capacity_mib = ?, free_mib = ?, runs = ?, sandboxes = ?
            FROM fleet WHERE leases.id = ? AND process = ?
            RETURNING draining, notices, senior,
              EXISTS (SELECT 1 FROM leases AS its WHERE its.id = senior AND its.fresh_until > now_ms())
            """,
            heard,
            host.freshness().toMillis(),
            host.lease().toMillis(),
            String.join(",", host.offers()),
            now.ready(),
            drained,
            now.capacityMib(),
            now.freeMib(),
            now.runs(),
            now.sandboxes(),
            id,
            process)
        .map(
            (row, _) ->
                new Renewal(row.getBoolean(1), row.getLong(2), row.getString(3), row.getBoolean(4)))
        .findOne();
  }

  static boolean succeed(Handle database, String senior, String heir) {
    return database.execute("UPDATE fleet SET senior = ? WHERE senior = ?", heir, senior) > 0;
  }

  /**
   * It takes no calls, and its sandboxes have so long for a daemon to come back. With zero it
   * leaves.
   */
  void suspend(String id, String process, Duration grace) {
    if (grace.isZero()) {
      store.change("DELETE FROM leases WHERE id = ? AND process = ?", id, process);
    } else {
      store.change(
          "UPDATE leases SET ready = false, fresh_until = 0, ends_at = now_ms() + ? WHERE id = ?"
              + " AND process = ?",
          grace.toMillis(),
          id,
          process);
    }
  }

  /** Returns the names of the hosts whose leases had run out. */
  List<String> removeExpired() {
    return store.changing(
        database ->
            database
                .select("DELETE FROM leases WHERE ends_at < now_ms() RETURNING name")
                .mapTo(String.class)
                .list());
  }

  /** Whether a host that may be taking calls has yet to hear that notice. */
  boolean anyIsBehind(long notice) {
    return !store
        .column(
            Integer.class,
            "SELECT 1 FROM leases WHERE heard < ? AND fresh_until > now_ms() LIMIT 1",
            notice)
        .isEmpty();
  }

  private Optional<Place> first(String condition, Object... values) {
    return store.read(
        database ->
            database
                .select(PLACE + condition + " LIMIT 1", values)
                .map((row, _) -> new Place(row.getString(1), row.getString(2), row.getInt(3)))
                .findOne());
  }

  /** If it takes calls. */
  public Optional<Place> answering(String id) {
    return first("id = ? AND fresh_until > now_ms()", id);
  }

  /** If it takes new work, makes that offer, and has so much room. */
  public Optional<Place> serving(String id, String needed, long mib) {
    return first(
        "id = ? AND " + OFFERING + " AND free_mib >= ? AND " + SERVING, id, needed, needed, mib);
  }

  /** Whether its work may still be going on. */
  public boolean stands(String id) {
    return first("id = ? AND ends_at > now_ms()", id).isPresent();
  }

  /**
   * One that takes new work. Those with much room are likelier.
   *
   * @param needed one of its offers, or empty for any
   * @param preferred an offer that comes before room
   */
  public Optional<Place> choose(String needed, String preferred, long mib) {
    return first(
        OFFERING
            + " AND "
            + SERVING
            + " ORDER BY free_mib >= ? DESC, ? = ANY (offers) DESC, (free_mib + 1) * random() DESC",
        needed,
        needed,
        mib,
        preferred);
  }

  /** Only one that has the room. */
  public Optional<Place> chooseOther(String than, String needed, long mib) {
    return first(
        "id <> ? AND "
            + OFFERING
            + " AND free_mib >= ? AND "
            + SERVING
            + " ORDER BY free_mib * random() DESC",
        than,
        needed,
        needed,
        mib);
  }

  public List<HostInfo> list() {
    return store.read(
        database ->
            database
                .select("SELECT *, fresh_until > now_ms() AS is_fresh FROM leases ORDER BY name")
                .map((row, _) -> describe(row))
                .list());
  }

  private static HostInfo describe(ResultSet row) throws SQLException {
    String host = row.getString("host");
    return new HostInfo(
        row.getString("name"),
        stateOf(row),
        (host.contains(":") ? "[" + host + "]" : host) + ":" + row.getInt("port"),
        row.getString("version"),
        Stream.of((String[]) row.getArray("offers").getArray())
            .filter(offer -> !offer.contains(" "))
            .toList(),
        row.getLong("capacity_mib"),
        row.getLong("free_mib"),
        row.getLong("runs"),
        row.getLong("sandboxes"),
        Rows.time(row, "joined_at"),
        Rows.time(row, "ends_at"));
  }

  private static HostInfo.HostState stateOf(ResultSet row) throws SQLException {
    if (!row.getBoolean("is_fresh")) {
      return HostInfo.HostState.SILENT;
    }
    if (row.getBoolean("draining")) {
      return row.getBoolean("drained") ? HostInfo.HostState.DRAINED : HostInfo.HostState.DRAINING;
    }
    return row.getBoolean("ready") ? HostInfo.HostState.SERVING : HostInfo.HostState.UNREADY;
  }

  /** Returns whether there is such a host. It hears of this when it next renews its lease. */
  public static boolean drain(Handle transaction, String name, boolean draining) {
    return transaction.execute(
            "UPDATE leases SET draining = ?, drained = drained AND ? WHERE name = ?",
            draining,
            draining,
            name)
        > 0;
  }
}
