package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Regular expressions from tenants, on text from guests: RE2's, bounded in size and in time. */
final class Patterns {
  private static final int MAX_PATTERNS = 64;
  private static final int MAX_LENGTH = 1000;
  private static final long MAX_STEPS = 5000;
  static final int MAX_TOTAL_STEPS = 20_000;
  private static final Pattern TOKEN =
      Pattern.compile(
          "\\\\Q.*?(?:\\\\E|$)|\\\\[pPx]\\{[^}]*}|\\\\.|\\[\\^?]?(?:\\[:\\^?\\w+:]|\\\\.|[^]])*+]|\\{([0-9]{1,9})(?:,([0-9]{0,9}))?}|.",
          Pattern.DOTALL);

  /** Folding the case of these never ends in the library, whose tables are older than the JDK's. */
  private static final Pattern FOLDS_WIDE =
      Pattern.compile("(?s)(?=.*\\(\\?[a-zA-Z]*i).*(\\\\x\\{|[^\\x00-\\u1c7f]).*");

  private Patterns() {}

  static List<com.google.re2j.Pattern> compileAll(String field, @Nullable List<String> texts) {
    return Malformed.parseAll(field, texts, MAX_PATTERNS, compiler());
  }

  /** For patterns that are kept together, and so share a bound on their size. */
  static Function<String, com.google.re2j.Pattern> compiler() {
    var total = new AtomicInteger();
    return text -> {
      com.google.re2j.Pattern pattern = compile(text);
      if (total.addAndGet(pattern.programSize()) > MAX_TOTAL_STEPS) {
        throw new Malformed("with those before it, it is over " + MAX_TOTAL_STEPS + " steps long");
      }
      return pattern;
    };
  }

  private static com.google.re2j.Pattern compile(String text) {
    if (text.isEmpty() || text.length() > MAX_LENGTH) {
      throw new Malformed("a pattern has 1 to " + MAX_LENGTH + " characters");
    }
    if (FOLDS_WIDE.matcher(text).matches()) {
      throw new Malformed("a pattern with (?i) may not have \\x{...} or characters past U+1C7F");
    }
    requireSmall(text);
    try {
      return com.google.re2j.Pattern.compile(text);
    } catch (com.google.re2j.PatternSyntaxException e) {
      throw new Malformed(e.getDescription() + ". The syntax is RE2's");
    }
  }

  /** Compiling writes repeats out, so nested ones are measured first. */
  private static void requireSmall(String text) {
    Deque<Long> outer = new ArrayDeque<>();
    long total = 0;
    long last = 0;
    for (Matcher token = TOKEN.matcher(text); token.find(); ) {
      if (token.group(1) != null) {
        long times =
            Math.max(
                Long.parseLong(token.group(1)),
                Long.parseLong("0" + requireNonNullElse(token.group(2), "")));
        total += last * times;
        last *= times + 1;
      } else if (token.group().equals("(")) {
        outer.push(total);
        total = 0;
      } else if (token.group().equals(")") && !outer.isEmpty()) {
        last = Math.max(last, total);
        total += outer.pop();
      } else if (!token.group().matches("[*+?i:sUm-]")) {
        last = 1;
        total++;
      } else {
        last = Math.max(last, 1);
        total++;
      }
      if (total > MAX_STEPS) {
        throw new Malformed("its repeats make it over " + MAX_STEPS + " steps long");
      }
    }
  }

  /** Only within a {@link Turns#take turn}. */
  static boolean find(com.google.re2j.Pattern pattern, String text) {
    Turns.step();
    return pattern.matcher(new Timed(text)).find();
  }

  /** Throws if any is found in any of the texts, or if that cannot be told in time. */
  static void forbid(
      List<com.google.re2j.Pattern> patterns,
      Supplier<List<String>> texts,
      Turns turns,
      Denial.Kind kind,
      String what)
      throws Denied {
    if (patterns.isEmpty()) {
      return;
    }
    Optional<com.google.re2j.Pattern> found;
    try {
      found =
          turns.take(
              () -> {
                List<String> all = texts.get().stream().distinct().toList();
                return patterns.stream()
                    .filter(pattern -> all.stream().anyMatch(text -> find(pattern, text)))
                    .findFirst();
              });
    } catch (Turns.GaveUp e) {
      throw new Denied(kind, what + " " + e.getMessage());
    }
    if (found.isPresent()) {
      throw new Denied(kind, what + " matches the pattern " + Text.quote(found.get().pattern()));
    }
  }

  /** Makes a search take its steps. */
  private record Timed(String text) implements CharSequence {
    @Override
    public char charAt(int index) {
      if (index % 4 == 0) {
        Turns.step();
      }
      return text.charAt(index);
    }

    @Override
    public int length() {
      return text.length();
    }

    @Override
    public CharSequence subSequence(int start, int end) {
      return text.subSequence(start, end);
    }

    @Override
    public String toString() {
      return text;
    }
  }
}
