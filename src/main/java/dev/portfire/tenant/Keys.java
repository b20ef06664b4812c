package dev.portfire.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.hash.Hashing;
import dev.portfire.audit.Audit;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import dev.portfire.store.Store;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a secret into a caller, from memory, and manages keys. No key can make, renew or end one
 * that is stronger or longer-lived than itself.
 */
public final class Keys {
  /** Of each tenant. As many again of those that have ended are remembered. */
  private static final int MAX_LIVE = 1000;

  private static final int MAX_NAME = 200;
  private static final String TOPIC = "key";
  private static final Duration LONGEST_GRACE = Duration.ofDays(30);

  private final Store store;
  private final Audit audit;
  private final Tenants tenants;
  private final InstantSource clock;
  private final String adminHash;
  private final Map<String, StoredKey> byId = new ConcurrentHashMap<>();
  private final Map<String, StoredKey> byHash = new ConcurrentHashMap<>();
  private volatile Consumer<String> onCancelRuns = _ -> {};

  public Keys(Store store, Audit audit, Tenants tenants, InstantSource clock, String adminKey) {
    this.store = store;
    this.audit = audit;
    this.tenants = tenants;
    this.clock = clock;
    this.adminHash = Digests.of(adminKey);
    store.read(StoredKey::readAll).forEach(this::remember);
    store.news().on(TOPIC, this::reload);
  }

  private void reload(String id) {
    store
        .read(database -> StoredKey.find(database, id))
        .ifPresentOrElse(this::remember, () -> forget(id));
  }

  private void forget(String id) {
    StoredKey old = byId.remove(id);
    if (old != null) {
      old.hashes().forEach(byHash::remove);
    }
  }

  /** Only hashes are compared, so the time that it takes tells nothing about a secret. */
  public Caller authenticate(@Nullable String authorization, @Nullable String apiKey) {
    String hash = Digests.of(KeyText.fromHeaders(authorization, apiKey));
    if (hash.equals(adminHash)) {
      return Caller.ADMIN;
    }
    StoredKey stored = byHash.get(hash);
    if (stored == null || !stored.accepts(hash, clock.instant())) {
      throw unauthenticated("is not valid");
    }
    return callerOf(stored.key().id());
  }

  /** Whose key it is or was, so that its tenant can see that a leaked one is still being tried. */
  public Optional<ApiKey> recognise(@Nullable String authorization, @Nullable String apiKey) {
    try {
      return Optional.ofNullable(byHash.get(Digests.of(KeyText.fromHeaders(authorization, apiKey))))
          .map(StoredKey::key);
    } catch (Refusal none) {
      return Optional.empty();
    }
  }

  /** For work that goes on after its call was let in. It fails if the key has ended since. */
  public Caller callerOf(String id) {
    if (id.equals(Caller.ADMIN.keyId())) {
      return Caller.ADMIN;
    }
    StoredKey stored = byId.get(id);
    if (stored == null || tenants.find(stored.key().tenant()).isEmpty()) {
      throw unauthenticated("is not valid");
    }
    ApiKey key = stored.key();
    key.endedBy(clock.instant())
        .ifPresent(
            reason -> {
              throw unauthenticated(reason);
            });
    return new Caller(key.tenant(), id, Set.copyOf(key.scopes()), key.expiresAt());
  }

  /** A token that stands for the key in one matter, and ends with the secret that is shown here. */
  public String passOf(@Nullable String authorization, @Nullable String apiKey, String matter) {
    String keyId = authenticate(authorization, apiKey).keyId();
    return sign(keyId, Digests.of(KeyText.fromHeaders(authorization, apiKey)), matter);
  }

  /** Those that hold now: one for each secret that the key has. */
  public Stream<String> passesOf(String keyId, String matter) {
    Stream<String> hashes =
        keyId.equals(Caller.ADMIN.keyId())
            ? Stream.of(adminHash)
            : Stream.ofNullable(byId.get(keyId))
                .flatMap(key -> key.hashes().filter(hash -> key.accepts(hash, clock.instant())));
    return hashes.map(hash -> sign(keyId, hash, matter));
  }

  /** The database has the keys' hashes, and not the admin's. */
  private String sign(String keyId, String hash, String matter) {
    return keyId
        + "-"
        + Hashing.hmacSha256((adminHash + hash).getBytes(UTF_8))
            .hashString(matter, UTF_8)
            .toString()
            .substring(0, 40);
  }

  /** A secret that every host of a fleet has, and nobody else. */
  byte[] secretFor(String purpose) {
    return Hashing.hmacSha256(adminHash.getBytes(UTF_8)).hashString(purpose, UTF_8).asBytes();
  }

  Store store() {
    return store;
  }

  /** Whoever uses the result must keep to the matter. */
  public Caller callerOfPass(@Nullable String pass, String matter) {
    String given = requireNonNullElse(pass, "");
    String keyId = given.split("-", 2)[0];
    if (passesOf(keyId, matter)
        .noneMatch(right -> MessageDigest.isEqual(right.getBytes(UTF_8), given.getBytes(UTF_8)))) {
      throw new Refusal(ErrorCode.UNAUTHENTICATED, "the token is missing, or is not valid");
    }
    return callerOf(keyId);
  }

  public ApiKey.Identity identify(Caller caller) {
    return new ApiKey.Identity(
        caller.tenant(),
        caller.keyId(),
        nameOf(caller.keyId()),
        caller.scopes().stream().sorted().toList(),
        caller.expiresAt());
  }

  /** Empty if it has none, or is forgotten. */
  public String nameOf(String id) {
    StoredKey stored = byId.get(id);
    return stored == null ? "" : stored.key().name();
  }

  /**
   * Makes or renews the person's own key, and returns a pass for it. Nobody is ever told its
   * secret. It is the same key each time, so that they cannot approve their own run by signing in
   * twice.
   */
  synchronized String passOf(Person person, String matter) {
    if (tenants.find(person.tenant()).isEmpty()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "your role is for the tenant " + Text.quote(person.tenant()) + ", which does not exist");
    }
    StoredKey old = byId.get(person.keyId());
    var key =
        new ApiKey(
            person.keyId(),
            person.tenant(),
            Text.printable(person.name(), MAX_NAME / 2),
            person.scopes().stream().sorted().toList(),
            old == null ? clock.instant() : old.key().createdAt(),
            null,
            null,
            null);
    if (old == null || old.key().revokedAt() != null) {
      makeRoom(person.tenant());
    }
    String hash =
        old == null || old.key().revokedAt() != null ? Digests.of(KeyText.random()) : old.hash();
    if (old == null || !old.key().equals(key)) {
      save(
          new Caller(key.tenant(), key.id(), person.scopes(), null),
          old == null ? "key.created" : "key.changed",
          old,
          new StoredKey(key, hash, null, null));
    }
    return sign(key.id(), hash, matter);
  }

  private static Refusal unauthenticated(String reason) {
    return new Refusal(ErrorCode.UNAUTHENTICATED, "the key " + reason);
  }

  public synchronized ApiKey create(Caller caller, ApiKey.KeyRequest request) {
    caller.require(Scope.KEYS);
    String tenant =
        tenants.visible(caller, requireNonNullElse(request.tenant(), caller.tenant())).name();
    String name = requireNonNullElse(request.name(), "");
    if (!Text.printable(name, MAX_NAME).equals(name)) {
      throw Refusal.invalid(
          "name", "must be one line of at most " + MAX_NAME + " characters, with no key in it");
    }
    List<Scope> scopes =
        requireNonNullElse(request.scopes(), List.of("run", "read")).stream()
            .map(word -> Word.parse(Scope.class, "scopes", word))
            .distinct()
            .sorted()
            .toList();
    if (scopes.isEmpty()) {
      throw Refusal.invalid("scopes", "must not be empty");
    }
    var key =
        new ApiKey(
            Ids.next(),
            tenant,
            name,
            scopes,
            clock.instant(),
            request.expiresAt() == null ? caller.expiresAt() : request.expiresAt(),
            null,
            null);
    if (key.endedBy(clock.instant()).isPresent()) {
      throw Refusal.invalid("expires_at", "is in the past");
    }
    requireNoStronger(key, caller);
    makeRoom(tenant);
    String secret = KeyText.random();
    save(caller, "key.created", null, new StoredKey(key, Digests.of(secret), null, null));
    return key.showing(secret);
  }

  private static void requireNoStronger(ApiKey key, Caller caller) {
    key.scopes().forEach(caller::require);
    if (caller.expiresAt() != null && key.endedBy(caller.expiresAt()).isEmpty()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "that key outlives this one, which expires at " + caller.expiresAt());
    }
  }

  private void makeRoom(String tenant) {
    List<StoredKey> all = of(tenant).toList();
    List<StoredKey> ended =
        all.stream().filter(stored -> stored.key().endedBy(clock.instant()).isPresent()).toList();
    if (all.size() - ended.size() >= MAX_LIVE) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED, "a tenant may have " + MAX_LIVE + " keys that work");
    }
    for (StoredKey oldest : ended.subList(0, Math.max(0, ended.size() - MAX_LIVE))) {
      store.write(
          tenant,
          transaction -> {
            oldest.delete(transaction);
            store.news().post(transaction, TOPIC, oldest.key().id());
          });
      forget(oldest.key().id());
    }
  }

  public ApiKey.KeyList list(Caller caller, @Nullable String tenant) {
    caller.require(Scope.KEYS);
    return new ApiKey.KeyList(
        of(tenants.visible(caller, requireNonNullElse(tenant, caller.tenant())).name())
            .map(StoredKey::key)
            .toList());
  }

  private Stream<StoredKey> of(String tenant) {
    return byId.values().stream()
        .filter(stored -> stored.key().tenant().equals(tenant))
        .sorted(Comparator.comparing(stored -> stored.key().createdAt()));
  }

  /** The key keeps its id, and so its runs. */
  public synchronized ApiKey rotate(Caller caller, ApiKey.Rotation rotation) {
    StoredKey old = managed(caller, rotation.id());
    if (Person.isOwnKey(old.key().id())) {
      throw Refusal.invalid("id", "that key stands for a person who signs in, and has no secret");
    }
    long grace = Refusal.within("grace_ms", rotation.graceMs(), 0, 0, LONGEST_GRACE.toMillis());
    old.key()
        .endedBy(clock.instant())
        .ifPresent(
            reason -> {
              throw new Refusal(ErrorCode.KEY_ENDED, "that key " + reason);
            });
    String secret = KeyText.random();
    save(
        caller,
        "key.rotated",
        old,
        new StoredKey(
            old.key(), Digests.of(secret), old.hash(), clock.instant().plusMillis(grace)));
    return old.key().showing(secret);
  }

  /** It can be repeated, to cancel runs that were first left to finish. */
  public ApiKey revoke(Caller caller, ApiKey.Revocation revocation) {
    ApiKey key;
    synchronized (this) { // and no longer: ending its work can take minutes
      StoredKey old = managed(caller, revocation.id());
      key = old.key().revoked(requireNonNullElse(old.key().revokedAt(), clock.instant()));
      save(caller, "key.revoked", old, new StoredKey(key, old.hash(), null, null));
    }
    if (Objects.equals(revocation.cancelRuns(), true)) {
      onCancelRuns.accept(key.id());
    }
    return key;
  }

  public void onCancelRuns(Consumer<String> listener) {
    onCancelRuns = listener;
  }

  private StoredKey managed(Caller caller, @Nullable String asked) {
    caller.require(Scope.KEYS);
    String id = Refusal.required("id", asked);
    StoredKey stored = byId.get(id);
    if (stored == null || !caller.sees(stored.key().tenant())) {
      throw Refusal.notFound("key", id);
    }
    requireNoStronger(stored.key(), caller);
    return stored;
  }

  private void save(Caller caller, String action, @Nullable StoredKey old, StoredKey stored) {
    ApiKey key = stored.key();
    store.write(
        key.tenant(),
        transaction -> {
          if (store.isShared()
              && !StoredKey.find(transaction, key.id())
                  .map(StoredKey::standing)
                  .equals(Optional.ofNullable(old).map(StoredKey::standing))) {
            throw Tenants.overtaken("key");
          }
          stored.save(transaction);
          audit.append(
              transaction,
              caller.did(
                  action,
                  key.tenant(),
                  key.id(),
                  Map.of(
                      "name",
                      key.name(),
                      "scopes",
                      stored.scopeWords(),
                      "expires_at",
                      Objects.toString(key.expiresAt(), ""))));
          store.news().post(transaction, TOPIC, key.id());
        });
    if (store.isShared()) {
      store.news().spread();
    } else {
      remember(stored);
    }
    store.sync();
  }

  private void remember(StoredKey stored) {
    StoredKey old = byId.put(stored.key().id(), stored);
    stored.hashes().forEach(hash -> byHash.put(hash, stored));
    if (old != null) {
      old.hashes().filter(hash -> stored.hashes().noneMatch(hash::equals)).forEach(byHash::remove);
    }
  }
}
