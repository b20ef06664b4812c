package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.stream.IntStream;

/** A rule's path. A final star stands for anything, and another for part of one segment. */
final class PathPattern {
  private static final int MAX_STARS = 8;
  private static final int MAX_LENGTH = 2048;

  /** An escaped slash or backslash may be a real one to the server. See {@link UrlPaths#fold}. */
  private static final String BARRIERS = "/\u012f\u015c";

  private final String text;
  private final String exact;
  private final List<String> blurred;

  PathPattern(String written) {
    if (written.contains("?")) {
      throw new Malformed("a rule cannot match a query");
    }
    text =
        UrlPaths.normalise(new String(written.getBytes(UTF_8), ISO_8859_1))
            .replaceAll("\\*+$", "*");
    exact = UrlPaths.fold(text);
    blurred = UrlPaths.readings(text);
    if (text.length() > MAX_LENGTH
        || blurred.stream()
            .anyMatch(
                form -> form.chars().filter(character -> character == '*').count() > MAX_STARS)) {
      throw new Malformed(
          "its path has over "
              + MAX_STARS
              + " stars, or over "
              + MAX_LENGTH
              + " characters once it is escaped");
    }
  }

  /**
   * Taking the first place where each piece fits loses no match, since no star passes a barrier.
   */
  private static boolean matches(String pattern, String path) {
    boolean open = pattern.endsWith("*");
    String[] pieces = pattern.substring(0, pattern.length() - (open ? 1 : 0)).split("\\*", -1);
    if (!path.startsWith(pieces[0])) {
      return false;
    }
    int at = pieces[0].length();
    for (int index = 1; index < pieces.length; index++) {
      Turns.giveWay();
      String piece = pieces[index];
      int found =
          open || index < pieces.length - 1
              ? path.indexOf(piece, at)
              : path.endsWith(piece) ? path.length() - piece.length() : -1;
      if (found < at
          || path.substring(at, found)
              .chars()
              .anyMatch(character -> BARRIERS.indexOf(character) >= 0)) {
        return false;
      }
      at = found + piece.length();
    }
    return open || at == path.length();
  }

  boolean matches(Attempt.Readings path) {
    return matches(exact, path.exact());
  }

  /** For rules that forbid: it errs towards yes, and {@code /a/*} includes {@code /a}. */
  boolean mayMatch(Attempt.Readings path) {
    return matches(path)
        || IntStream.range(0, blurred.size())
            .anyMatch(
                index ->
                    matches(blurred.get(index), path.blurred().get(index))
                        || matches(blurred.get(index), path.blurred().get(index) + "/"));
  }

  boolean covers(PathPattern other) {
    return matches(exact, other.exact) && (text.endsWith("*") || !other.text.endsWith("*"));
  }

  boolean isEverything() {
    return text.equals("/*");
  }
}
