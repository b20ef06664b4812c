package dev.portfire.tenant;

import dev.portfire.audit.Audit;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Browsers that have signed in. A session has two secrets, and a call must show both: a cookie,
 * which no script can read, and a token, which no other origin can read or send. It stands for its
 * key, and ends with that. On a single host it also ends with the daemon.
 */
public final class Sessions {
  /** Every such cookie has this in its name. */
  public static final String COOKIE = "portfire_session";

  private static final int MOST_FOR_A_KEY = 50;
  private static final int MOST_FOR_A_TENANT = 2000;
  private static final String MATTER = "session";

  /** What the browser is given. */
  public record Secrets(String cookie, String token, Instant expiresAt) {}

  record Session(String pass, Caller caller, Instant expiresAt) {}

  private final Keys keys;
  private final Audit audit;
  private final InstantSource clock;
  private final Duration lifetime;
  private final @Nullable SharedSessions shared;
  private final Object beginning = new Object();

  /** Oldest first, by the digest of their secrets. */
  private final Map<String, Session> open = new LinkedHashMap<>();

  public Sessions(Keys keys, Audit audit, InstantSource clock, Duration lifetime) {
    this.keys = keys;
    this.audit = audit;
    this.clock = clock;
    this.lifetime = lifetime;
    shared = keys.store().isShared() ? new SharedSessions(keys.store(), this::learn) : null;
    if (shared != null) {
      shared.load();
    }
  }

  /** What sign-ins are begun with, so that any host of a fleet can finish one. */
  public byte[] secret() {
    return shared == null ? Ids.randomBytes(32) : keys.secretFor("sign-in");
  }

  private synchronized void learn(String digest, @Nullable Session session) {
    open.values().removeIf(other -> !clock.instant().isBefore(other.expiresAt()));
    open.compute(digest, (_, _) -> session);
  }

  /** Not under the monitor, which every call needs. Null ends it. */
  private void record(String digest, @Nullable Session session) {
    if (shared == null) {
      learn(digest, session);
    } else {
      shared.put(digest, session);
    }
  }

  /** For the key in these headers. */
  public Secrets begin(@Nullable String authorization, @Nullable String apiKey) {
    return start(keys.passOf(authorization, apiKey, MATTER), "key");
  }

  public Secrets begin(Person person) {
    return start(keys.passOf(person, MATTER), "oidc");
  }

  private Secrets start(String pass, String way) {
    Caller caller = keys.callerOfPass(pass, MATTER);
    var secrets = new Secrets(random(), random(), clock.instant().plus(lifetime));
    synchronized (beginning) {
      oldestOf(other -> other.keyId().equals(caller.keyId()), MOST_FOR_A_KEY)
          .ifPresent(old -> record(old, null));
      oldestOf(other -> other.tenant().equals(caller.tenant()), MOST_FOR_A_TENANT)
          .ifPresent(old -> record(old, null));
      record(
          digestOf(secrets.cookie(), secrets.token()),
          new Session(pass, caller, secrets.expiresAt()));
    }
    audit.note(caller.did("session.begun", caller.tenant(), caller.keyId(), Map.of("by", way)));
    return secrets;
  }

  /** If there are so many. */
  private synchronized Optional<String> oldestOf(Predicate<Caller> alike, int most) {
    List<String> theirs =
        open.entrySet().stream()
            .filter(entry -> alike.test(entry.getValue().caller()))
            .map(Map.Entry::getKey)
            .toList();
    return theirs.stream().filter(_ -> theirs.size() >= most).findFirst();
  }

  /** It takes all cookies of that name, since a page on another port can add one. */
  public synchronized Caller authenticate(List<String> cookies, String token) {
    Session session =
        cookies.stream()
            .map(cookie -> open.get(digestOf(cookie, token)))
            .filter(found -> found != null && clock.instant().isBefore(found.expiresAt()))
            .findFirst()
            .orElseThrow(
                () ->
                    new Refusal(ErrorCode.UNAUTHENTICATED, "the session has ended. Sign in again"));
    return keys.callerOfPass(session.pass(), MATTER);
  }

  public void end(List<String> cookies, String token) {
    for (String cookie : cookies) {
      Session session = find(digestOf(cookie, token));
      if (session != null) {
        record(digestOf(cookie, token), null);
        Caller caller = session.caller();
        audit.note(caller.did("session.ended", caller.tenant(), caller.keyId(), Map.of()));
      }
    }
  }

  private synchronized @Nullable Session find(String digest) {
    return open.get(digest);
  }

  private static String random() {
    return HexFormat.of().formatHex(Ids.randomBytes(32));
  }

  private static String digestOf(String cookie, String token) {
    return Digests.of(cookie + " " + token);
  }
}
