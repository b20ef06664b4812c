package dev.portfire.watch;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What the watch keeps in the database: baselines, and which sandboxes are frozen. */
final class Memory {
  /** Each takes up to 300 KiB. */
  private static final int MAX_AT_HAND = 128;

  private static final int MAX_BASELINES_EACH = 100;
  private static final Duration KEPT = Duration.ofDays(400);
  private static final String BASELINE = "baseline";
  private static final String FREEZE = "freeze";
  private static final String ONE = " FROM watch_notes WHERE tenant = ? AND kind = ? AND name = ?";

  private record Key(String tenant, String name) {}

  /** Why a sandbox is frozen, and its trace at that moment. */
  record Freeze(Anomaly anomaly, Set<String> causes, @Nullable Trace trace) {}

  private final Store store;
  private final InstantSource clock;
  private final Cache<Key, Baseline> atHand =
      CacheBuilder.newBuilder().maximumSize(MAX_AT_HAND).build();
  private final Map<Key, Baseline> unsaved = new ConcurrentHashMap<>();

  Memory(Store store, InstantSource clock) {
    this.store = store;
    this.clock = clock;
  }

  Baseline baseline(String tenant, String name) {
    var key = new Key(tenant, name);
    Baseline known = unsaved.getOrDefault(key, atHand.getIfPresent(key));
    if (known != null) {
      return known;
    }
    Baseline read =
        find(tenant, BASELINE, name, Baseline.Stored.class)
            .map(Baseline::new)
            .orElseGet(Baseline::new);
    return atHand.asMap().computeIfAbsent(key, _ -> read);
  }

  void learn(String tenant, String name, Conduct conduct, boolean wasFlagged) {
    if (unsaved.size() >= MAX_AT_HAND) {
      save();
    }
    Baseline baseline = baseline(tenant, name);
    baseline.learn(conduct, wasFlagged);
    unsaved.put(new Key(tenant, name), baseline);
  }

  void save() {
    unsaved.forEach(
        (key, baseline) -> {
          atHand.put(key, baseline);
          unsaved.remove(key);
          put(key.tenant(), BASELINE, key.name(), baseline.stored());
        });
  }

  Optional<Freeze> freezeOf(String tenant, String sandbox) {
    return find(tenant, FREEZE, sandbox, Freeze.class);
  }

  void noteFreeze(String tenant, String sandbox, Freeze freeze) {
    put(tenant, FREEZE, sandbox, freeze);
  }

  void endFreeze(String tenant, String sandbox) {
    store.write(transaction -> transaction.execute("DELETE" + ONE, tenant, FREEZE, sandbox));
  }

  void forget(String tenant) {
    unsaved.keySet().removeIf(key -> key.tenant().equals(tenant));
    atHand.asMap().keySet().removeIf(key -> key.tenant().equals(tenant));
    store.write(
        transaction -> transaction.execute("DELETE FROM watch_notes WHERE tenant = ?", tenant));
  }

  private <T> Optional<T> find(String tenant, String kind, String name, Class<T> type) {
    return store
        .read(
            database ->
                database
                    .select("SELECT content" + ONE, tenant, kind, name)
                    .mapTo(String.class)
                    .findOne())
        .flatMap(json -> StoredJson.tryRead(json, type));
  }

  /** Also removes the tenant's old ones. */
  private void put(String tenant, String kind, String name, Record content) {
    String json = StoredJson.write(content);
    long now = clock.millis();
    store.write(
        tenant,
        transaction -> {
          transaction.execute("DELETE" + ONE, tenant, kind, name);
          transaction.execute(
              "INSERT INTO watch_notes VALUES (?, ?, ?, ?, ?)", tenant, kind, name, now, json);
          transaction.execute(
              "DELETE FROM watch_notes WHERE tenant = ? AND (changed_at < ? OR (kind = ? AND name"
                  + " NOT IN (SELECT name FROM watch_notes WHERE tenant = ? AND kind = ? ORDER BY"
                  + " changed_at DESC LIMIT ?)))",
              tenant,
              now - KEPT.toMillis(),
              BASELINE,
              tenant,
              BASELINE,
              MAX_BASELINES_EACH);
        });
  }
}
