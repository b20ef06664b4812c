package dev.portfire.template;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How a template is asked for: NAME, NAME:TAG or NAME@DIGEST, in any letter case.
 *
 * @param tag empty unless it is given
 * @param digest likewise
 */
public record Reference(String name, String tag, String digest) {
  public static final String LATEST = "latest";
  private static final String WORD = "[a-z0-9][a-z0-9._-]{0,62}";
  private static final Pattern FORM =
      Pattern.compile("(" + WORD + ")(?::(" + WORD + ")|@(sha256:[0-9a-f]{64}))?");

  public static Optional<Reference> tryParse(String text) {
    return Optional.of(FORM.matcher(text.toLowerCase(Locale.ROOT)))
        .filter(Matcher::matches)
        .map(
            parts ->
                new Reference(
                    parts.group(1),
                    requireNonNullElse(parts.group(2), ""),
                    requireNonNullElse(parts.group(3), "")));
  }

  public static Reference parse(String field, String text) {
    return tryParse(text)
        .orElseThrow(
            () -> malformed(field, text, "NAME, NAME:TAG or NAME@sha256:HEX with all 64 digits"));
  }

  /** As it will be kept. */
  public static String word(String field, String text) {
    String word = text.toLowerCase(Locale.ROOT);
    if (!word.matches(WORD)) {
      throw malformed(field, text, "a name alone");
    }
    return word;
  }

  private static Refusal malformed(String field, String text, String wanted) {
    return Refusal.invalid(
        field,
        Text.quote(text)
            + " is not "
            + wanted
            + ". A name or a tag is a letter or a digit, and up to 62 of those, dots, hyphens and"
            + " underscores");
  }

  public String tagOrLatest() {
    return tag.isEmpty() ? LATEST : tag;
  }

  @Override
  public String toString() {
    return name + (tag.isEmpty() ? "" : ":" + tag) + (digest.isEmpty() ? "" : "@" + digest);
  }
}
