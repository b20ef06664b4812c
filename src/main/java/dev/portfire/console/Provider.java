package dev.portfire.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.source.ImmutableJWKSet;
import com.nimbusds.jose.proc.BadJOSEException;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jwt.JWT;
import com.nimbusds.oauth2.sdk.AuthorizationCode;
import com.nimbusds.oauth2.sdk.AuthorizationCodeGrant;
import com.nimbusds.oauth2.sdk.ParseException;
import com.nimbusds.oauth2.sdk.ResponseType;
import com.nimbusds.oauth2.sdk.Scope;
import com.nimbusds.oauth2.sdk.TokenRequest;
import com.nimbusds.oauth2.sdk.TokenResponse;
import com.nimbusds.oauth2.sdk.auth.ClientAuthenticationMethod;
import com.nimbusds.oauth2.sdk.auth.ClientSecretBasic;
import com.nimbusds.oauth2.sdk.auth.ClientSecretPost;
import com.nimbusds.oauth2.sdk.auth.Secret;
import com.nimbusds.oauth2.sdk.http.HTTPRequest;
import com.nimbusds.oauth2.sdk.id.ClientID;
import com.nimbusds.oauth2.sdk.id.State;
import com.nimbusds.oauth2.sdk.pkce.CodeChallengeMethod;
import com.nimbusds.oauth2.sdk.pkce.CodeVerifier;
import com.nimbusds.openid.connect.sdk.AuthenticationRequest;
import com.nimbusds.openid.connect.sdk.Nonce;
import com.nimbusds.openid.connect.sdk.OIDCTokenResponse;
import com.nimbusds.openid.connect.sdk.OIDCTokenResponseParser;
import com.nimbusds.openid.connect.sdk.op.OIDCProviderMetadata;
import com.nimbusds.openid.connect.sdk.validators.IDTokenValidator;
import dev.portfire.gate.Certificates;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.Person;
import java.io.IOException;
import java.net.URI;
import java.security.MessageDigest;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * Signs a person in with OpenID Connect's code flow and PKCE. Between its two steps only the
 * browser remembers anything: an attempt, from which the state, the nonce and the verifier all
 * follow.
 */
final class Provider {
  private static final int WAIT_MS = 10_000;
  private static final int MAX_DOCUMENT_BYTES = 1 << 20;

  /** Where to send the browser, and what it must bring back. */
  record Departure(String url, String attempt) {}

  private final ConsoleOptions.Oidc options;
  private final ClientID client;
  private final Supplier<SSLSocketFactory> trust;
  private final byte[] secret;

  Provider(byte[] secret, ConsoleOptions.Oidc options) {
    this.secret = secret;
    this.options = options;
    client = new ClientID(options.clientId());
    trust =
        com.google.common.base.Suppliers.memoize(
            () -> Certificates.trusting(options.authorities()));
  }

  Departure depart() {
    String attempt = Ids.next() + Ids.next();
    try {
      return new Departure(
          new AuthenticationRequest.Builder(
                  ResponseType.CODE,
                  new Scope(options.scopes().toArray(String[]::new)),
                  client,
                  options.redirect())
              .endpointURI(secured(discover().getAuthorizationEndpointURI()))
              .state(new State(derive("state", attempt)))
              .nonce(new Nonce(derive("nonce", attempt)))
              .codeChallenge(
                  new CodeVerifier(derive("verifier", attempt)), CodeChallengeMethod.S256)
              .build()
              .toURI()
              .toString(),
          attempt);
    } catch (IOException | ParseException e) {
      throw unavailable(e);
    }
  }

  Person arrive(String attempt, String state, String code) {
    if (code.isBlank()
        || !MessageDigest.isEqual(
            derive("state", attempt).getBytes(UTF_8), state.getBytes(UTF_8))) {
      throw rejected("this browser did not begin that sign-in, or the daemon has restarted since");
    }
    try {
      OIDCProviderMetadata provider = discover();
      JWT token = redeem(provider, code, new CodeVerifier(derive("verifier", attempt)));
      var keys =
          new JWSVerificationKeySelector<>(
              Set.copyOf(JWSAlgorithm.Family.SIGNATURE),
              new ImmutableJWKSet<>(JWKSet.parse(fetch(provider.getJWKSetURI()))));
      return personOf(
          new IDTokenValidator(provider.getIssuer(), client, keys, null)
              .validate(token, new Nonce(derive("nonce", attempt)))
              .toJSONObject());
    } catch (BadJOSEException | JOSEException e) {
      throw rejected("the provider's token is not valid: " + Text.cause(e));
    } catch (IOException | ParseException | java.text.ParseException e) {
      throw unavailable(e);
    }
  }

  private JWT redeem(OIDCProviderMetadata provider, String code, CodeVerifier verifier)
      throws IOException, ParseException {
    URI endpoint = secured(provider.getTokenEndpointURI());
    var grant =
        new AuthorizationCodeGrant(new AuthorizationCode(code), options.redirect(), verifier);
    List<ClientAuthenticationMethod> methods = provider.getTokenEndpointAuthMethods();
    boolean basic =
        methods == null || methods.contains(ClientAuthenticationMethod.CLIENT_SECRET_BASIC);
    HTTPRequest request =
        options
            .clientSecret()
            .map(Secret::new)
            .map(
                own ->
                    new TokenRequest.Builder(
                        endpoint,
                        basic
                            ? new ClientSecretBasic(client, own)
                            : new ClientSecretPost(client, own),
                        grant))
            .orElseGet(() -> new TokenRequest.Builder(endpoint, client, grant))
            .build()
            .toHTTPRequest();
    request.setConnectTimeout(WAIT_MS);
    request.setReadTimeout(WAIT_MS);
    request.setFollowRedirects(false);
    request.setSSLSocketFactory(trust.get());
    TokenResponse response = OIDCTokenResponseParser.parse(request.send());
    if (!(response instanceof OIDCTokenResponse tokens)) {
      throw rejected(
          "the provider refused the code: " + response.toErrorResponse().getErrorObject());
    }
    return Optional.ofNullable(tokens.getOIDCTokens().getIDToken())
        .orElseThrow(() -> rejected("the provider gave no ID token"));
  }

  private Person personOf(Map<String, Object> claims) {
    // A claim's own name may have dots, as a URL does.
    Object roles = claims.get(options.rolesClaim());
    if (roles == null) {
      roles = claims;
      for (String name : options.rolesClaim().split("\\.", -1)) {
        roles = roles instanceof Map<?, ?> fields ? fields.get(name) : null;
      }
    }
    return options
        .roles()
        .personOf(
            options.issuer() + " " + claims.get("sub"),
            (String.valueOf(claims.get("email_verified")).equals("false")
                    ? Stream.of("sub")
                    : Stream.of("email", "preferred_username", "sub"))
                .flatMap(name -> Stream.ofNullable(claims.get(name)))
                .findFirst()
                .orElseThrow()
                .toString(),
            (roles instanceof List<?> several ? several.stream() : Stream.ofNullable(roles))
                .map(String::valueOf)
                .toList());
  }

  private OIDCProviderMetadata discover() throws IOException, ParseException {
    String issuer = options.issuer().toString();
    OIDCProviderMetadata provider =
        OIDCProviderMetadata.parse(
            fetch(URI.create(issuer.replaceFirst("/$", "") + "/.well-known/openid-configuration")));
    if (!provider.getIssuer().getValue().equals(issuer)) {
      throw new IOException(
          "it calls itself "
              + provider.getIssuer()
              + ", so portfire.oidc.issuer must be exactly that");
    }
    return provider;
  }

  private String fetch(URI address) throws IOException {
    return new DefaultResourceRetriever(WAIT_MS, WAIT_MS, MAX_DOCUMENT_BYTES, true, trust.get())
        .retrieveResource(secured(address).toURL())
        .getContent();
  }

  /** Plain HTTP only if the operator's own address for it is. */
  private URI secured(@Nullable URI address) throws IOException {
    if (address == null
        || !List.of("https", options.issuer().getScheme())
            .contains(String.valueOf(address.getScheme()))) {
      throw new IOException("one of its endpoints is missing, or is not HTTPS");
    }
    return address;
  }

  private String derive(String purpose, String attempt) {
    return Hashing.hmacSha256(secret).hashString(purpose + " " + attempt, UTF_8).toString();
  }

  private static Refusal rejected(String why) {
    return new Refusal(ErrorCode.UNAUTHENTICATED, Text.printable(why, 500));
  }

  private static Refusal unavailable(Exception cause) {
    return new Refusal(
        ErrorCode.PROVIDER_UNAVAILABLE,
        Text.printable("the identity provider cannot be used: " + Text.cause(cause), 500),
        cause);
  }
}
