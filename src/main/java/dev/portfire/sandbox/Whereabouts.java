package dev.portfire.sandbox;

import static java.util.stream.Collectors.toMap;

import dev.portfire.fleet.Fleet;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Place;
import dev.portfire.model.Refusal;
import dev.portfire.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** Where each of a fleet's sandboxes runs, or is to resume. */
final class Whereabouts {
  /**
   * For so long all hosts send a paused sandbox's calls to the one that was chosen, room or none.
   */
  private static final Duration CHOICE_HOLDS = Duration.ofSeconds(30);

  /** A row, with the host that its lease stands for if that answers. */
  record Sighting(SandboxRow row, String lease, @Nullable Place place) {}

  /** The fit is three words: isolation, processor and VMM. */
  private record Berth(String lease, String fit, long hostMib, boolean holds) {
    String needs(boolean withMemory) {
      return fit.replaceFirst(withMemory ? " \\S*$" : " .*", "");
    }
  }

  private final Fleet fleet;
  private final Store store;

  Whereabouts(Fleet fleet) {
    this.fleet = fleet;
    store = fleet.store();
  }

  static String fitOf(Isolation isolation, String processor, String vmm) {
    return isolation.word() + " " + processor + " " + Digests.of(vmm);
  }

  /** In the row's transaction. */
  static void noteRunning(
      Handle transaction, SandboxRow row, String lease, String fit, long hostMib) {
    transaction.execute(
        "UPDATE sandboxes SET lease = ?, key_id = ?, fit = ?, host_mib = ?, moving = false,"
            + " placed_at = 0 WHERE id = ?",
        lease,
        row.keyId(),
        fit,
        hostMib,
        row.id());
  }

  static void noteAtRest(Handle transaction, SandboxRow row) {
    transaction.execute(
        "UPDATE sandboxes SET moving = ? WHERE id = ?", row.movesByItself(), row.id());
  }

  Optional<Sighting> find(String id) {
    return store.read(
        database ->
            database
                .select(
                    "SELECT content, lease, host, port FROM sandboxes LEFT JOIN leases ON leases.id"
                        + " = lease AND fresh_until > now_ms() WHERE sandboxes.id = ?",
                    id)
                .map(
                    (row, _) ->
                        new Sighting(
                            Registry.parse(row.getString(1)),
                            row.getString(2),
                            row.getString(3) == null
                                ? null
                                : new Place(row.getString(2), row.getString(3), row.getInt(4))))
                .findOne());
  }

  private Optional<Berth> berthOf(String id) {
    return store.read(
        database ->
            database
                .select(
                    "SELECT lease, fit, host_mib, placed_at > now_ms() - ? FROM sandboxes WHERE id"
                        + " = ? AND state = 'paused'",
                    CHOICE_HOLDS.toMillis(),
                    id)
                .map(
                    (row, _) ->
                        new Berth(
                            row.getString(1), row.getString(2), row.getLong(3), row.getBoolean(4)))
                .findOne());
  }

  /**
   * Chooses the host for a paused sandbox, and records that, so that all who ask agree. It is the
   * one that had it last, which has its files, if that has room. Empty if no host can take it.
   */
  Optional<Place> place(String id, boolean withMemory) {
    Optional<Berth> found = berthOf(id);
    if (found.isEmpty()) {
      return find(id).map(Sighting::place);
    }
    Berth berth = found.get();
    String needs = berth.needs(withMemory);
    Optional<Place> chosen =
        fleet
            .leases()
            .serving(berth.lease(), needs, berth.holds() ? 0 : berth.hostMib())
            .or(() -> fleet.leases().choose(needs, berth.fit(), berth.hostMib()));
    if (chosen.isEmpty() || (berth.holds() && chosen.get().lease().equals(berth.lease()))) {
      return chosen;
    }
    return store.change(
                "UPDATE sandboxes SET lease = ?, placed_at = now_ms() WHERE id = ? AND state ="
                    + " 'paused' AND lease = ? AND (? OR placed_at <= now_ms() - ?)",
                chosen.get().lease(),
                id,
                berth.lease(),
                berth.holds(),
                CHOICE_HOLDS.toMillis())
            > 0
        ? chosen
        : find(id).map(Sighting::place);
  }

  /**
   * Gives a paused one that was to resume here to another host, if one can take it. Another VMM may
   * fail to load its memory, so one that has its own here goes only to the same.
   */
  void passOn(String id, boolean withMemory, List<String> ownOffers) {
    berthOf(id)
        .flatMap(
            berth ->
                fleet
                    .leases()
                    .chooseOther(
                        fleet.lease(),
                        withMemory && ownOffers.contains(berth.fit())
                            ? berth.fit()
                            : berth.needs(withMemory),
                        berth.hostMib()))
        .ifPresent(
            other ->
                store.change(
                    "UPDATE sandboxes SET lease = ?, placed_at = now_ms() WHERE id = ? AND state ="
                        + " 'paused' AND lease = ?",
                    other.lease(),
                    id,
                    fleet.lease()));
  }

  List<SandboxRow> runningOn(String lease) {
    return rows("state = 'running' AND lease = ?", lease);
  }

  List<SandboxRow> orphans() {
    return rows("state = 'running' AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.id = lease)");
  }

  private List<SandboxRow> rows(String condition, Object... values) {
    return store
        .column(String.class, "SELECT content FROM sandboxes WHERE " + condition, values)
        .stream()
        .map(Registry::parse)
        .toList();
  }

  List<String> ids(String condition, Object... values) {
    return store.column(String.class, "SELECT id FROM sandboxes WHERE " + condition, values);
  }

  /** The keys that made the newest of those that run, by the sandboxes' ids. */
  Map<String, String> makers(int most) {
    return store.read(
        database ->
            database
                .select(
                    "SELECT id, key_id FROM sandboxes WHERE state = 'running' ORDER BY created_at"
                        + " DESC LIMIT ?",
                    most)
                .map((row, _) -> Map.entry(row.getString(1), row.getString(2)))
                .collect(toMap(Map.Entry::getKey, Map.Entry::getValue)));
  }

  /** Refuses, unless the sandbox runs under that lease and the lease stands. */
  static void requireOn(Handle transaction, String id, String lease) {
    if (transaction
        .select(
            "SELECT 1 FROM sandboxes JOIN leases ON leases.id = lease WHERE sandboxes.id = ? AND"
                + " state = 'running' AND lease = ?",
            id,
            lease)
        .mapTo(int.class)
        .findOne()
        .isEmpty()) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE, "the sandbox " + id + " is no longer this host's");
    }
  }
}
