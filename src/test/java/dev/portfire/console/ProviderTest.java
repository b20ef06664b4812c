package dev.portfire.console;

import static dev.portfire.Fixture.refusal;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.ECDSASigner;
import com.nimbusds.jose.crypto.MACSigner;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import com.nimbusds.jwt.SignedJWT;
import com.nimbusds.oauth2.sdk.util.URLUtils;
import com.sun.net.httpserver.HttpServer;
import dev.portfire.model.Ids;
import dev.portfire.tenant.Person;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Against a provider that says whatever the test wants. The console's own suite has an honest one.
 */
class ProviderTest {
  private static final String SECRET = "s".repeat(40);

  private HttpServer server;
  private String issuer;
  private String ownName;
  private ECKey key;
  private Provider provider;
  private Provider.Departure departure;
  private String token;

  @BeforeEach
  void start() throws IOException, JOSEException {
    key = new ECKeyGenerator(Curve.P_256).generate();
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    issuer = "http://127.0.0.1:" + server.getAddress().getPort();
    ownName = issuer;
    serve(
        "/.well-known/openid-configuration",
        () ->
            "{'issuer': '%s', 'authorization_endpoint': '$/ask', 'token_endpoint': '$/token', 'jwks_uri': '$/keys', 'subject_types_supported': ['public']}"
                .formatted(ownName)
                .replace("$", issuer));
    serve("/keys", () -> new JWKSet(key).toString());
    serve(
        "/token",
        () -> "{'token_type': 'Bearer', 'access_token': 'a', 'id_token': '" + token + "'}");
    server.start();
    provider =
        new Provider(
            Ids.randomBytes(32),
            new ConsoleOptions.Oidc(
                URI.create(issuer),
                "portfire",
                Optional.of(SECRET),
                URI.create("https://console.test/"),
                List.of("openid"),
                "https://example.test/roles",
                Roles.parse("Site Ops = Acme: Run + read, judges=acme:approve, staff=read,"),
                List.of()));
    departure = provider.depart();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private void serve(String path, Supplier<String> json) {
    server.createContext(
        path,
        exchange -> {
          try (exchange) {
            exchange.getResponseHeaders().add("Content-Type", "application/json");
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(json.get().replace('\'', '"').getBytes(UTF_8));
          }
        });
  }

  private String asked(String name) {
    return URLUtils.parseParameters(URI.create(departure.url()).getRawQuery()).get(name).getFirst();
  }

  private JWTClaimsSet.Builder claims() {
    long now = Instant.now().getEpochSecond();
    return new JWTClaimsSet.Builder()
        .issuer(issuer)
        .audience("portfire")
        .subject("7")
        .claim("iat", now)
        .claim("exp", now + 600)
        .claim("nonce", asked("nonce"))
        .claim("email", "ann@example.test")
        .claim("https://example.test/roles", List.of("staff", "judges", "Site Ops"));
  }

  private static String signed(JWTClaimsSet.Builder claims, ECKey by) throws JOSEException {
    var jwt = new SignedJWT(new JWSHeader(JWSAlgorithm.ES256), claims.build());
    jwt.sign(new ECDSASigner(by));
    return jwt.serialize();
  }

  private Person arrive(String given) {
    token = given;
    return provider.arrive(departure.attempt(), asked("state"), "code");
  }

  @Test
  void theFirstRoleChoosesTheTenantAndAllThereGiveScopes() throws JOSEException {
    assertThat(arrive(signed(claims(), key)))
        .isEqualTo(
            new Person(
                issuer + " 7",
                "ann@example.test",
                "acme",
                Set.of(Scope.RUN, Scope.READ, Scope.APPROVE)));
    assertThat(arrive(signed(claims().claim("https://example.test/roles", "staff"), key)).tenant())
        .isEqualTo("default");
    assertThat(arrive(signed(claims().claim("email_verified", false), key)).name()).isEqualTo("7");
    String stranger = signed(claims().claim("https://example.test/roles", List.of("Staff")), key);
    assertThat(refusal(() -> arrive(stranger)))
        .startsWith("forbidden ann@example.test has no role");
  }

  @Test
  void onlyATokenOfTheProvidersForThisSignInCounts() throws JOSEException {
    var symmetric = new SignedJWT(new JWSHeader(JWSAlgorithm.HS256), claims().build());
    symmetric.sign(new MACSigner(SECRET));
    for (String wrong :
        List.of(
            signed(claims(), new ECKeyGenerator(Curve.P_256).generate()),
            new PlainJWT(claims().build()).serialize(),
            symmetric.serialize(),
            signed(claims().issuer("https://other.test"), key),
            signed(claims().audience("other"), key),
            signed(claims().claim("nonce", "other"), key),
            signed(claims().claim("exp", 1), key),
            signed(claims().subject(null), key))) {
      assertThat(refusal(() -> arrive(wrong)))
          .startsWith("unauthenticated the provider's token is not valid");
    }
    token = signed(claims(), key);
    assertThat(refusal(() -> provider.arrive(provider.depart().attempt(), asked("state"), "code")))
        .contains("did not begin");
  }

  @Test
  void aProviderThatIsAnotherOrIsAwayIsNamed() {
    ownName = issuer + "/";
    assertThat(refusal(provider::depart))
        .startsWith("provider_unavailable")
        .contains("must be exactly that");
    server.stop(0);
    assertThat(refusal(provider::depart)).startsWith("provider_unavailable");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "ops", "ops=", "ops=root", "ops=acme:", "ops=run+", "=admin", "a=run b=read"})
  void wrongRolesAreRefused(String text) {
    assertThat(refusal(() -> Roles.parse(text))).startsWith("invalid_request");
  }
}
