package dev.portfire.gate;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a program tries, as far as the gate can see it.
 *
 * @param scheme {@code https} for TLS, {@code http}, or null for any other protocol
 * @param method null unless HTTP is read
 * @param path normalised, if any rule looks at it
 */
record Attempt(
    Destination to,
    @Nullable String scheme,
    @Nullable String method,
    @Nullable String path,
    Supplier<Readings> readings) {
  /** The path as it is, and as servers might take it. They are worked out once, if a rule asks. */
  record Readings(String exact, List<String> blurred) {}

  Attempt(Destination to, @Nullable String scheme, @Nullable String method, @Nullable String path) {
    this(
        to,
        scheme,
        method,
        path,
        com.google.common.base.Suppliers.memoize(
            () -> new Readings(UrlPaths.fold(requireNonNull(path)), UrlPaths.readings(path))));
  }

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
