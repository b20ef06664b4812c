package dev.portfire.gate;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a program tries, as far as the gate can see it.
 *
 * @param scheme {@code https} for TLS, {@code http}, or null for any other protocol
 * @param method null unless HTTP is read
 * @param path normalised, if any rule looks at it
 */
record Attempt(
    Destination to, @Nullable String scheme, @Nullable String method, @Nullable String path) {
  static Attempt connection(Destination to, @Nullable String scheme) {
    return new Attempt(to, scheme, null, null);
  }

  /** It never has the query, which often holds a token. */
  @Override
  public String toString() {
    if (method == null) {
      return to.toString();
    }
    boolean usualPort = to.port() == (Objects.equals(scheme, "https") ? 443 : 80);
    return method + " " + scheme + "://" + (usualPort ? to.host() : to) + path;
  }
}
