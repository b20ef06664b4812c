package dev.portfire.gate;

import static java.util.stream.Collectors.joining;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One spelling for each path, so that a rule and a server mean the same by it. */
final class UrlPaths {
  private static final Pattern ESCAPE = Pattern.compile("%[0-9a-fA-F]{2}");
  private static final Pattern STRAY =
      Pattern.compile("%(?![0-9a-fA-F]{2})|[\\\\#\\x00-\\x20\\x7f]");
  private static final Pattern PARAMETERS = Pattern.compile(";[^/]*");
  private static final Pattern DOTS = Pattern.compile("(^|/)\\.[.\\s]*(/|$)|\\x00");
  private static final int MAX_LAYERS = 4;
  private static final int MAX_LENGTH = 8192;

  private UrlPaths() {}

  /**
   * Decodes needless escapes, and resolves dots and doubled slashes. Each character is one byte.
   *
   * @throws Malformed if servers would disagree about where it leads
   */
  static String normalise(String path) {
    if (!path.startsWith("/") || STRAY.matcher(path).find()) {
      throw new Malformed("its path has a backslash, a space, a # or a broken escape");
    }
    if (path.length() > MAX_LENGTH) {
      throw new Malformed("its path is over " + MAX_LENGTH + " characters");
    }
    Deque<String> segments = new ArrayDeque<>();
    String last = "";
    for (String segment : respell(path).split("/", -1)) {
      last = segment;
      if (segment.equals("..")) {
        segments.pollLast();
      } else if (!segment.isEmpty() && !segment.equals(".")) {
        segments.add(segment);
      }
    }
    String normal =
        "/"
            + String.join("/", segments)
            + (!segments.isEmpty() && last.matches("\\.{0,2}") ? "/" : "");
    if (DOTS.matcher(unwrap(normal)).find()
        || DOTS.matcher(unwrap(withoutParameters(normal))).find()) {
      throw new Malformed("its path hides a dot segment or a NUL behind escapes");
    }
    return normal;
  }

  private static String respell(String path) {
    var ascii = new StringBuilder();
    path.chars()
        .forEach(
            code ->
                ascii.append(
                    code < 128 ? Character.toString(code) : "%" + Integer.toHexString(code)));
    return ESCAPE
        .matcher(ascii)
        .replaceAll(
            escape -> {
              String plain = Character.toString(HexFormat.fromHexDigits(escape.group(), 1, 3));
              return plain.matches("[\\w.~-]") ? plain : escape.group().toUpperCase(Locale.ROOT);
            });
  }

  /** Every escape once. Each character of the result is one byte. */
  static String decode(String text) {
    return ESCAPE
        .matcher(text)
        .replaceAll(
            escape ->
                Matcher.quoteReplacement(
                    Character.toString(HexFormat.fromHexDigits(escape.group(), 1, 3))));
  }

  /** As the most careless server might read it. */
  private static String unwrap(String path) {
    String plain = path;
    for (int layer = 0; ESCAPE.matcher(plain).find(); layer++) {
      if (layer == MAX_LAYERS) {
        throw new Malformed("its path is escaped over " + MAX_LAYERS + " times");
      }
      plain = decode(plain);
    }
    return withoutParameters(plain.replace('\\', '/'));
  }

  private static String withoutParameters(String path) {
    return PARAMETERS.matcher(path).replaceAll("");
  }

  /** Makes each escape one character, 256 past its byte, so that no match begins inside one. */
  static String fold(String normal) {
    return ESCAPE
        .matcher(normal)
        .replaceAll(
            escape -> Character.toString(256 + HexFormat.fromHexDigits(escape.group(), 1, 3)));
  }

  /**
   * Servers differ in whether an escaped slash ends a parameter, and in whether it ends a segment.
   */
  static List<String> readings(String normal) {
    String bare = withoutParameters(normal);
    String bySegment =
        Stream.of(bare.split("/", -1))
            .map(segment -> unwrap(segment).replace('/', '\0'))
            .collect(joining("/"));
    return List.of(blur(unwrap(normal)), blur(unwrap(bare)), blur(bySegment));
  }

  /**
   * What is left of a normal path when letter case, escapes and final slashes make no difference.
   */
  private static String blur(String plain) {
    String blurred = plain.toLowerCase(Locale.ROOT).replaceAll("/+", "/");
    return blurred.endsWith("/") ? blurred.substring(0, blurred.length() - 1) : blurred;
  }
}
