package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where the host itself sends a request. */
record Url(
    boolean secure, Destination to, String host, String authority, String path, String query) {
  private static final Pattern FORM =
      Pattern.compile(
          "(?i)(https?)://(([^/?#:@\\[\\]]+|\\[[0-9a-f:.]+])(?::([0-9]{1,5}))?)(/[^?#]*)?(\\?[^#]*)?");

  static Url parse(String text) {
    return parse(text, 2048);
  }

  static Url parse(String text, int longest) {
    Matcher parts = FORM.matcher(text.strip());
    if (text.strip().length() > longest || !text.strip().matches("[!-~]+") || !parts.matches()) {
      throw new Malformed(
          "it must be like https://example.com/path, in ASCII, without a password or a #");
    }
    boolean secure = parts.group(1).equalsIgnoreCase("https");
    int port = parts.group(4) != null ? Integer.parseInt(parts.group(4)) : secure ? 443 : 80;
    Destination to =
        Destination.of(parts.group(3), port)
            .filter(_ -> port >= 1 && port <= 65_535)
            .orElseThrow(() -> new Malformed("its host or its port is not in the usual form"));
    return new Url(
        secure,
        to,
        parts.group(3).replaceAll("[\\[\\]]|\\.$", ""),
        parts.group(2),
        UrlPaths.normalise(requireNonNullElse(parts.group(5), "/")),
        requireNonNullElse(parts.group(6), ""));
  }

  Attempt attempt(String method) {
    return new Attempt(to, secure ? "https" : "http", method, path);
  }
}
