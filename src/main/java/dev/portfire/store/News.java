package dev.portfire.store;

import dev.portfire.model.Refusal;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jdbi.v3.core.Handle;

/**
 * Tells every host of a change to what each keeps in memory. Notices are numbered in the order of
 * their commits, so a host that has heard one has heard all before it. On a single host this does
 * nothing.
 */
public final class News {
  static final String CHANNEL = "portfire_news";

  private static final Duration KEPT = Duration.ofDays(30);
  private static final int BATCH = 1000;

  private record Notice(long seq, String topic, String subject) {}

  private final Store store;
  private final Map<String, List<Consumer<String>>> listeners = new ConcurrentHashMap<>();
  private volatile LongConsumer awaitOthers = _ -> {};
  private volatile long heard;

  News(Store store) {
    this.store = store;
  }

  /** The listener is given each notice's subject, at least once. It must not wait for a writer. */
  public void on(String topic, Consumer<String> listener) {
    listeners.computeIfAbsent(topic, _ -> new CopyOnWriteArrayList<>()).add(listener);
  }

  /** Last in its transaction, since all hosts' notices wait for that to end. */
  public void post(Handle transaction, String topic, String subject) {
    if (store.isShared()) {
      transaction.execute(
          "WITH next AS (UPDATE fleet SET notices = notices + 1 RETURNING notices)"
              + " INSERT INTO notices SELECT notices, now_ms(), ?, ? FROM next",
          topic,
          subject);
      transaction.execute("NOTIFY " + CHANNEL);
    }
  }

  /** Returns when every host has heard all that was posted, or else takes no calls. */
  public void spread() {
    if (store.isShared()) {
      try {
        catchUp();
      } catch (Refusal unreachable) {
        awaitOthers.accept(Long.MAX_VALUE);
        return;
      }
      awaitOthers.accept(heard);
    }
  }

  /** Posts it alone, and spreads it. */
  public void tell(String topic, String subject) {
    if (store.isShared()) {
      store.write(transaction -> post(transaction, topic, subject));
      spread();
    }
  }

  /** Before anything is read into memory. The function waits until all have heard a number. */
  public synchronized void beginAfter(long seq, LongConsumer waiter) {
    heard = seq;
    awaitOthers = waiter;
  }

  public long heard() {
    return heard;
  }

  public synchronized void catchUp() {
    List<Notice> batch;
    do {
      batch =
          store.read(
              database ->
                  database
                      .select(
                          "SELECT seq, topic, subject FROM notices WHERE seq > ? ORDER BY seq LIMIT"
                              + " ?",
                          heard,
                          BATCH)
                      .map(
                          (row, _) ->
                              new Notice(row.getLong(1), row.getString(2), row.getString(3)))
                      .list());
      for (Notice notice : batch) {
        if (notice.seq() != heard + 1) {
          throw Database.unavailable(
              "this host has missed changes that are no longer listed. Restart it");
        }
        listeners
            .getOrDefault(notice.topic(), List.of())
            .forEach(each -> each.accept(notice.subject()));
        heard = notice.seq();
      }
    } while (batch.size() == BATCH);
  }

  /** The newest stays, so that a gap can be seen. */
  public void expire() {
    store.change(
        "DELETE FROM notices WHERE posted_at < now_ms() - ? AND seq < (SELECT notices FROM fleet)",
        KEPT.toMillis());
  }
}
