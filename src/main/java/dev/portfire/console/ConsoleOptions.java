package dev.portfire.console;

import java.net.URI;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** What the operator has set for the console. */
public record ConsoleOptions(boolean enabled, Duration sessionLifetime, Optional<Oidc> oidc) {
  /**
   * An OpenID Connect provider.
   *
   * @param redirect the console's own address, as browsers reach it
   * @param authorities that the provider's certificate may come from, beside the public ones
   */
  public record Oidc(
      URI issuer,
      String clientId,
      Optional<String> clientSecret,
      URI redirect,
      List<String> scopes,
      String rolesClaim,
      Roles roles,
      List<X509Certificate> authorities) {
    @Override
    public String toString() {
      return issuer.toString();
    }
  }
}
