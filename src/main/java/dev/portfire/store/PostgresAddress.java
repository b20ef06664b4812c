package dev.portfire.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.net.URLDecoder;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;
import org.postgresql.ds.PGSimpleDataSource;

/** Where PostgreSQL is, from a URL as psql takes it. Its text never has the password. */
public final class PostgresAddress {
  private static final Pattern FORM =
      Pattern.compile(
          "(?i)(?:jdbc:)?postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([\\w.:,\\[\\]-]+/[^/?@]+)(?:\\?(.*))?");

  private static final Set<String> PARAMETERS =
      Set.of("sslmode", "sslrootcert", "sslcert", "sslkey", "user", "password");

  private final String place;
  private final Map<String, String> parameters = new HashMap<>();

  /**
   * @param password in place of the URL's own
   * @throws IllegalArgumentException with what is wrong
   */
  public PostgresAddress(String url, @Nullable String password) {
    Matcher parts = FORM.matcher(url);
    if (!parts.matches()
        || org.postgresql.Driver.parseURL("jdbc:postgresql://" + parts.group(3), null) == null) {
      throw new IllegalArgumentException(
          "it must be like postgresql://USER@HOST:5432/DATABASE, escaped as a URL is");
    }
    place = parts.group(3);
    parameters.put(
        "sslmode",
        place.matches("(localhost|127\\.[0-9.]+|\\[::1])(:[0-9]+)?/.*") ? "prefer" : "verify-full");
    Optional.ofNullable(parts.group(1)).ifPresent(user -> parameters.put("user", unescape(user)));
    Optional.ofNullable(parts.group(2)).ifPresent(own -> parameters.put("password", unescape(own)));
    for (String pair : parts.group(4) == null ? new String[0] : parts.group(4).split("&", -1)) {
      String[] halves = pair.split("=", 2);
      String name = halves[0].toLowerCase(Locale.ROOT);
      if (halves.length < 2 || !PARAMETERS.contains(name)) {
        throw new IllegalArgumentException(
            "after its ? it may only set " + new TreeSet<>(PARAMETERS));
      }
      if (name.matches("ssl(rootcert|cert|key)") && !unescape(halves[1]).startsWith("/")) {
        throw new IllegalArgumentException("its " + name + " must be an absolute path");
      }
      parameters.put(name, unescape(halves[1]));
    }
    if (password != null) {
      parameters.put("password", password);
    }
    if (!requireNonNull(parameters.get("sslmode"))
        .matches("disable|allow|prefer|require|verify-ca|verify-full")) {
      throw new IllegalArgumentException(
          "its sslmode must be disable, allow, prefer, require, verify-ca or verify-full");
    }
  }

  private static String unescape(String text) {
    try {
      return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("a % in it must be written as %25");
    }
  }

  /** Of several hosts, it takes the one that can be written to. */
  PGSimpleDataSource source(Duration patience) {
    var source = new PGSimpleDataSource();
    source.setUrl("jdbc:postgresql://" + place);
    parameters.forEach(
        (name, value) -> source.setProperty(requireNonNull(PGProperty.forName(name)), value));
    if (!parameters.containsKey("sslrootcert")
        && requireNonNull(parameters.get("sslmode")).startsWith("verify")) {
      source.setSslfactory("org.postgresql.ssl.DefaultJavaSSLFactory");
    }
    int seconds = (int) Math.ceilDiv(patience.toMillis(), 1000);
    source.setApplicationName("portfire");
    source.setTargetServerType("primary");
    source.setHostRecheckSeconds(1);
    source.setConnectTimeout(Math.min(seconds, 10));
    source.setSocketTimeout(seconds);
    source.setTcpKeepAlive(true);
    source.setGssEncMode("disable");
    source.setLogServerErrorDetail(false);
    source.setDefaultRowFetchSize(100);
    return source;
  }

  @Override
  public String toString() {
    return "PostgreSQL at " + place;
  }
}
