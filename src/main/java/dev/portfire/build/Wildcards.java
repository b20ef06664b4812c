package dev.portfire.build;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.portfire.model.Text;
import java.io.IOException;

/** Docker's patterns for paths, matched in linear time. */
final class Wildcards {
  private static final int MAX_LENGTH = 4096;

  private Wildcards() {}

  static boolean hasAny(String text) {
    return text.matches("(?s).*[*?\\[].*");
  }

  static Pattern compile(String pattern) throws IOException {
    try {
      if (pattern.length() <= MAX_LENGTH) {
        return Pattern.compile(translate(pattern), Pattern.DOTALL);
      }
    } catch (PatternSyntaxException e) {
      throw new IOException("the pattern " + Text.quote(pattern) + " is malformed", e);
    }
    throw new IOException("a pattern is over " + MAX_LENGTH + " characters");
  }

  private static String translate(String pattern) {
    var regex = new StringBuilder();
    boolean inClass = false;
    for (int at = 0; at < pattern.length(); at++) {
      char next = pattern.charAt(at);
      if (next == '\\' && at + 1 < pattern.length()) {
        regex.append(literal(pattern.charAt(++at)));
      } else if (inClass || next == '[') {
        boolean isSyntax = !inClass || "]-^".indexOf(next) >= 0;
        regex.append(isSyntax ? "" + next : literal(next));
        inClass = !inClass || next != ']';
      } else if (pattern.startsWith("**/", at)) {
        regex.append("(?:.*/)?");
        at += 2;
      } else if (pattern.startsWith("**", at)) {
        regex.append(".*");
        at++;
      } else {
        regex.append(next == '*' ? "[^/]*" : next == '?' ? "[^/]" : literal(next));
      }
    }
    return regex.toString();
  }

  private static String literal(char next) {
    return next < 128 && !Character.isLetterOrDigit(next)
        ? "\\x%02x".formatted((int) next)
        : "" + next;
  }
}
