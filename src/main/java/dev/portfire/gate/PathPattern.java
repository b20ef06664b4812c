package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.util.Arrays;

/** A rule's path. A final star stands for anything, and another for part of one segment. */
final class PathPattern {
  private static final int MAX_STARS = 8;

  private final String text;
  private final com.google.re2j.Pattern exact;
  private final com.google.re2j.Pattern blurred;

  PathPattern(String written) {
    if (written.contains("?")) {
      throw new Malformed("a rule cannot match a query");
    }
    if (written.chars().filter(character -> character == '*').count() > MAX_STARS) {
      throw new Malformed("its path has over " + MAX_STARS + " stars");
    }
    text =
        UrlPaths.normalise(new String(written.getBytes(UTF_8), ISO_8859_1))
            .replaceAll("\\*+$", "*");
    // An escaped slash may be a real one to the server.
    exact = compile(text, "(?:[^/%]|%[^25].|%2[^F]|%5[^C])*");
    blurred = compile(UrlPaths.blur(text), "[^/]*");
  }

  private static com.google.re2j.Pattern compile(String path, String star) {
    boolean open = path.endsWith("*");
    return com.google.re2j.Pattern.compile(
        Arrays.stream(path.substring(0, path.length() - (open ? 1 : 0)).split("\\*", -1))
                .map(com.google.re2j.Pattern::quote)
                .collect(joining(star))
            + (open ? ".*" : ""),
        com.google.re2j.Pattern.DOTALL);
  }

  boolean matches(String normal) {
    return exact.matches(normal);
  }

  /** For rules that forbid: it errs towards yes, and {@code /a/*} includes {@code /a}. */
  boolean mayMatch(String normal) {
    String path = UrlPaths.blur(normal);
    return matches(normal) || blurred.matches(path) || blurred.matches(path + "/");
  }

  boolean covers(PathPattern other) {
    return matches(other.text) && (text.endsWith("*") || !other.text.endsWith("*"));
  }

  boolean isEverything() {
    return text.equals("/*");
  }
}
