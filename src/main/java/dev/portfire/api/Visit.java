package dev.portfire.api;

import static java.util.Objects.requireNonNull;

import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.ApiKey;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Sessions;
import dev.portfire.tenant.Tenants;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call that needs a key, REST or gRPC, from its arrival to its place in the audit log. */
public final class Visit {
  /** What observers learn of a call that is over. */
  public record Ended(String operation, String outcome) {}

  private final RoutingContext context;
  private final Supplier<Caller> authentication;
  private final Supplier<Optional<ApiKey>> recognition;
  private final @Nullable Relay relay;
  private final boolean fromPeer;
  private final long arrived = System.nanoTime();
  private volatile @Nullable Caller caller;
  private volatile String operation = "none";
  private volatile @Nullable ErrorCode refusal;
  private volatile boolean answered;
  private volatile boolean passedOn;

  Visit(RoutingContext context, Keys keys, Sessions sessions, @Nullable Relay relay) {
    this.relay = relay;
    fromPeer = relay != null && relay.isFromPeer(context.request());
    this.context = context;
    var shown = Credentials.of(context.request().headers()::getAll);
    this.authentication = () -> shown.authenticate(keys, sessions);
    this.recognition = () -> keys.recognise(shown.authorization(), shown.apiKey());
    context.put(Visit.class.getName(), this);
  }

  static Optional<Visit> find(RoutingContext context) {
    return Optional.ofNullable(context.get(Visit.class.getName()));
  }

  static Visit of(RoutingContext context) {
    return find(context).orElseThrow();
  }

  /** gRPC's own code never sees the request, but runs on its event loop's context. */
  void shareWithGrpc() {
    io.vertx.core.Vertx.currentContext().putLocal(Visit.class, this);
  }

  static Visit ofGrpc() {
    return requireNonNull(io.vertx.core.Vertx.currentContext().getLocal(Visit.class));
  }

  /** Checks the key each time, since it may have been revoked while a body was arriving. */
  Caller authenticate() {
    return authenticate(authentication);
  }

  Caller authenticate(Supplier<Caller> proof) {
    Caller now = proof.get();
    caller = now;
    return now;
  }

  /** Only a fleet has one. */
  @Nullable Relay relay() {
    return relay;
  }

  /** A host that may have missed a revocation lets nobody in. */
  void requireFreshKeys() {
    if (relay != null) {
      relay.fleet().requireFresh();
    }
  }

  /** Unless another host has done so. */
  void charge(Tenants tenants, Caller who, boolean managesKeys) {
    if (!fromPeer) {
      tenants.charge(who, managesKeys);
    }
  }

  private Optional<String> saidByPeer(String header) {
    return Optional.ofNullable(context.request().getHeader(header)).filter(_ -> fromPeer);
  }

  /** How many hosts have passed it on. */
  int hops() {
    return saidByPeer(Relay.HOPS)
        .filter(text -> text.matches("[0-9]"))
        .map(Integer::parseInt)
        .orElse(0);
  }

  /** The address that it came from, to the first host. */
  String peer() {
    var address = context.request().remoteAddress();
    return saidByPeer(Relay.CLIENT).orElse(address == null ? "" : address.hostAddress());
  }

  /** On its way from the client. A proxy may say that it ended TLS. */
  boolean isSecure() {
    return (context.request().isSSL() && !fromPeer)
        || "https".equals(context.request().getHeader("X-Forwarded-Proto"));
  }

  /** Then the other host records it. */
  void isPassedOn(boolean now) {
    passedOn = now;
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - arrived);
  }

  String tenant() {
    return requireNonNull(caller).tenant();
  }

  void isFor(String name) {
    operation = name;
  }

  void wasRefused(Refusal cause) {
    refusal = cause.code();
  }

  void wasAnswered() {
    answered = true;
  }

  /** However it ends. Call it on the event loop. */
  void onEnd(Runnable action) {
    context.addEndHandler(_ -> action.run());
  }

  Ended record(Audit audit) {
    if (passedOn) {
      return new Ended(operation, "forwarded");
    }
    ErrorCode code = refusal;
    Caller who = caller;
    HttpServerRequest request = context.request();
    String outcome =
        code != null
            ? code.word()
            : answered || (operation.equals("none") && context.response().ended())
                ? "ok"
                : "abandoned";
    Optional<ApiKey> ended = who == null ? recognition.get() : Optional.empty();
    var event =
        new Event(
            who == null ? ended.map(ApiKey::tenant).orElse("") : who.tenant(),
            who == null ? ended.map(ApiKey::id).orElse("") : who.keyId(),
            "call",
            Text.printable(request.method() + " " + request.path(), 200),
            outcome,
            Map.of("peer", peer()));
    if (who == null || code == ErrorCode.RATE_LIMITED) {
      audit.noteStranger(event);
    } else {
      audit.note(event);
    }
    return new Ended(operation, outcome);
  }
}
