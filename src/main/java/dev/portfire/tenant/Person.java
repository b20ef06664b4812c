package dev.portfire.tenant;

import dev.portfire.model.Digests;
import java.util.Set;

/**
 * Someone whom the operator's identity provider vouches for.
 *
 * @param subject the same for as long as they have their account, and no other's
 */
public record Person(String subject, String name, String tenant, Set<Scope> scopes) {
  private static final String MARK = "oidc";
  private static final int DIGITS = 28;

  /** It is longer than a random id. */
  String keyId() {
    return MARK + Digests.of(tenant + " " + subject).substring(0, DIGITS);
  }

  static boolean isOwnKey(String id) {
    return id.startsWith(MARK) && id.length() == MARK.length() + DIGITS;
  }
}
