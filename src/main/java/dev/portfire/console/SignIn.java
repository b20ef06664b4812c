package dev.portfire.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.api.Credentials;
import dev.portfire.api.Dialect;
import dev.portfire.api.Parley;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Rate;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.tenant.Sessions;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Trades a key, or a provider's word, for a session. No call here has a body. */
@Singleton
final class SignIn implements Dialect {
  private static final String SESSION = "/console/session";
  private static final String OIDC = "/console/oidc";

  /** Anyone can make the daemon call the provider. */
  private static final int PROVIDER_CALLS_A_SECOND = 10;

  private record Ways(boolean oidc) {}

  private record Begun(String token, Instant expiresAt) {}

  private final Sessions sessions;
  private final ConsoleOptions options;
  private final Supplier<Optional<Provider>> provider;
  private final Rate rate = new Rate(System::nanoTime);

  SignIn(Sessions sessions, ConsoleOptions options) {
    this.sessions = sessions;
    this.options = options;
    provider =
        com.google.common.base.Suppliers.memoize(
            () -> options.oidc().map(oidc -> new Provider(sessions.secret(), oidc)));
  }

  @Override
  public boolean claims(String path) {
    return options.enabled() && (path.equals(SESSION) || path.equals(OIDC));
  }

  @Override
  public void serve(Parley call) throws IOException {
    call.isFor("Session");
    Credentials shown = call.credentials();
    if (!call.header("Sec-Fetch-Site").orElse("none").matches("same-origin|none")) {
      throw new Refusal(ErrorCode.FORBIDDEN, "only the console's own page may call this");
    }
    switch (call.method() + " " + call.path()) {
      case "GET " + SESSION -> send(call, new Ways(options.oidc().isPresent()));
      case "POST " + SESSION -> {
        call.admit();
        hand(call, sessions.begin(shown.authorization(), shown.apiKey()));
      }
      case "DELETE " + SESSION -> {
        sessions.end(shown.cookies(), Refusal.required(Credentials.TOKEN, shown.token()));
        setCookie(call, "", Duration.ZERO);
        send(call, Map.of());
      }
      case "POST " + OIDC -> send(call, provider().depart());
      case "PUT " + OIDC -> {
        Map<String, String> query = call.query();
        UnaryOperator<String> field = name -> Refusal.required(name, query.get(name));
        Sessions.Secrets secrets =
            sessions.begin(
                provider()
                    .arrive(field.apply("attempt"), field.apply("state"), field.apply("code")));
        call.admit(() -> sessions.authenticate(List.of(secrets.cookie()), secrets.token()));
        hand(call, secrets);
      }
      default ->
          throw new Refusal(
              ErrorCode.METHOD_NOT_ALLOWED, "there is no such method for " + call.path());
    }
  }

  private Provider provider() {
    if (!rate.allows(PROVIDER_CALLS_A_SECOND)) {
      throw new Refusal(ErrorCode.RATE_LIMITED, "too many are signing in just now");
    }
    return provider
        .get()
        .orElseThrow(() -> new Refusal(ErrorCode.NOT_FOUND, "portfire.oidc.issuer is not set"));
  }

  private void hand(Parley call, Sessions.Secrets secrets) throws IOException {
    setCookie(call, secrets.cookie(), options.sessionLifetime());
    send(call, new Begun(secrets.token(), secrets.expiresAt()));
  }

  /** Browsers keep a host's cookies together, whatever the port. So the port is in the name. */
  private static void setCookie(Parley call, String value, Duration lifetime) {
    // The browser knows best whether a proxy has ended TLS.
    String origin =
        call.header("Origin").filter(text -> text.startsWith("http")).orElseGet(call::origin);
    boolean secure = origin.startsWith("https:");
    String port =
        origin.matches(".*:[0-9]{1,5}") ? "_" + origin.substring(origin.lastIndexOf(':') + 1) : "";
    call.setHeader(
        "Set-Cookie",
        "%s%s%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s"
            .formatted(
                secure ? "__Host-" : "",
                Sessions.COOKIE,
                port,
                value,
                lifetime.toSeconds(),
                secure ? "; Secure" : ""));
  }

  private static void send(Parley call, Object reply) throws IOException {
    call.send(200, "application/json", Json.tree(reply).toString().getBytes(UTF_8));
  }

  @Override
  public void refuse(Parley call, Refusal refusal) throws IOException {
    call.sendProblem(refusal);
  }
}
