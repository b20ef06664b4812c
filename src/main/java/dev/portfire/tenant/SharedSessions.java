package dev.portfire.tenant;

import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import dev.portfire.store.StoredJson;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A fleet's table of sessions. Each host keeps all of them in memory. */
final class SharedSessions {
  private static final String TOPIC = "session";

  /** Null ends it. */
  interface Learner {
    void learn(String digest, Sessions.@Nullable Session session);
  }

  private record Content(String pass, String tenant, String keyId) {}

  private final Store store;
  private final Learner learner;

  SharedSessions(Store store, Learner learner) {
    this.store = store;
    this.learner = learner;
  }

  void load() {
    store.news().on(TOPIC, this::reload);
    store
        .column(
            String.class,
            "SELECT digest FROM sessions WHERE expires_at > now_ms() ORDER BY expires_at")
        .forEach(this::reload);
  }

  private synchronized void reload(String digest) {
    learner.learn(
        digest,
        store
            .read(
                database ->
                    database
                        .select("SELECT expires_at, content FROM sessions WHERE digest = ?", digest)
                        .map(
                            (row, _) -> {
                              Content content =
                                  StoredJson.read(row.getString("content"), Content.class);
                              return new Sessions.Session(
                                  content.pass(),
                                  new Caller(content.tenant(), content.keyId(), Set.of(), null),
                                  Rows.time(row, "expires_at"));
                            })
                        .findOne())
            .orElse(null));
  }

  void put(String digest, Sessions.@Nullable Session session) {
    store.write(
        "all sessions",
        transaction -> {
          transaction.execute(
              "DELETE FROM sessions WHERE digest = ? OR expires_at < now_ms()", digest);
          if (session != null) {
            transaction.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)",
                digest,
                session.expiresAt().toEpochMilli(),
                StoredJson.write(
                    new Content(
                        session.pass(), session.caller().tenant(), session.caller().keyId())));
          }
          store.news().post(transaction, TOPIC, digest);
        });
    store.news().spread();
  }
}
