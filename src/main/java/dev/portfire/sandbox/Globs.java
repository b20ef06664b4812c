package dev.portfire.sandbox;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Patterns for paths. Both they and the paths are hostile, so matching never backtracks. */
public final class Globs {
  private static final int MAX_PATTERNS = 1000;
  private static final int MAX_WILD_CHARACTERS = 4096;

  private final Set<String> literals = new HashSet<>();
  private final List<Pattern> patterns = new ArrayList<>();
  private final List<Reach> reaches = new ArrayList<>();

  /** Where a pattern can match: under the directories that it spells out, down to some depth. */
  private record Reach(String stem, long depth) {
    static Reach of(String glob) {
      String plain = glob.split("[*?\\[{]", -1)[0];
      return new Reach(
          plain.substring(0, plain.lastIndexOf('/') + 1),
          glob.contains("**") ? Long.MAX_VALUE : depthOf(glob));
    }
  }

  public Globs(String field, List<String> globs) {
    if (globs.size() > MAX_PATTERNS) {
      throw Refusal.of(
          ErrorCode.REQUEST_TOO_LARGE, field, "has over " + MAX_PATTERNS + " patterns");
    }
    int wildCharacters = 0;
    for (int i = 0; i < globs.size(); i++) {
      String name = field + "[" + i + "]";
      String glob = RelativePaths.check(name, globs.get(i));
      literals.add(glob);
      String whole = globs.get(i).endsWith("/") ? glob + "/**" : glob;
      reaches.add(Reach.of(whole));
      if (glob.chars().anyMatch(character -> "*?[{".indexOf(character) >= 0)) {
        wildCharacters += glob.length();
        if (wildCharacters > MAX_WILD_CHARACTERS) {
          throw Refusal.of(
              ErrorCode.REQUEST_TOO_LARGE,
              field,
              "its patterns with wildcards total over " + MAX_WILD_CHARACTERS + " characters");
        }
        patterns.add(compile(name, whole));
      }
    }
  }

  private static Pattern compile(String field, String glob) {
    var regex = new StringBuilder();
    boolean inBraces = false;
    for (int at = 0; at < glob.length(); ) {
      String token = tokenAt(glob, at, inBraces);
      at += token.length();
      inBraces = token.equals("{") || (inBraces && !token.equals("}"));
      regex.append(translate(token, inBraces));
    }
    try {
      return Pattern.compile(regex.toString(), Pattern.DOTALL);
    } catch (PatternSyntaxException e) {
      throw Refusal.invalid(
          field, Text.quote(glob) + " is not a pattern: its brackets or braces are wrong");
    }
  }

  private static String tokenAt(String glob, int at, boolean inBraces) {
    if (glob.startsWith("**/", at) && (at == 0 || glob.charAt(at - 1) == '/' || inBraces)) {
      return "**/";
    }
    int end = glob.charAt(at) == '[' ? glob.indexOf(']', at + 2) : -1;
    return end > 0
        ? glob.substring(at, end + 1)
        : glob.startsWith("**", at) ? "**" : Character.toString(glob.codePointAt(at));
  }

  private static String translate(String token, boolean inBraces) {
    return switch (token) {
      case "**/" -> "(?:.*/)?";
      case "**" -> ".*";
      case "*" -> "[^/]*";
      case "?" -> "[^/]";
      case "{" -> "(?:";
      case "}" -> ")";
      case "," -> inBraces ? "|" : ",";
      default ->
          token.startsWith("[") && token.length() > 1
              ? characterClass(token)
              : Pattern.quote(token);
    };
  }

  private static String characterClass(String token) {
    boolean negated = token.charAt(1) == '!' || token.charAt(1) == '^';
    String members =
        token
            .substring(negated ? 2 : 1, token.length() - 1)
            .replace("\\", "\\\\")
            .replace("[", "\\[")
            .replace("]", "\\]");
    return (negated ? "[^\\x2f-\\x2f" : "[") + members + "]";
  }

  private static long depthOf(String path) {
    return path.chars().filter(character -> character == '/').count();
  }

  /** Whether a pattern leads through this name, as {@code out/*} does through {@code out}. */
  boolean namesAsDirectory(String path) {
    return reaches.stream().anyMatch(reach -> reach.stem().startsWith(path + "/"));
  }

  /** It errs towards yes. The directory ends with a slash, or is empty for the top. */
  boolean mayMatchUnder(String directory) {
    return matches(directory)
        || reaches.stream()
            .anyMatch(
                reach ->
                    reach.stem().startsWith(directory)
                        || (directory.startsWith(reach.stem())
                            && reach.depth() >= depthOf(directory)));
  }

  public boolean isEmpty() {
    return literals.isEmpty();
  }

  /** A pattern also stands for the file, or the whole directory, of exactly that name. */
  public boolean matches(String path) {
    for (int end = path.length(); end > 0; end = path.lastIndexOf('/', end - 1)) {
      if (literals.contains(path.substring(0, end))) {
        return true;
      }
    }
    return patterns.stream().anyMatch(pattern -> pattern.matches(path));
  }
}
