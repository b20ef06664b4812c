package dev.portfire.build;

import dev.portfire.image.Attributes;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The argument of {@code --chmod}: octal, or symbolic as in {@code u+x,go-w}. */
final class Modes {
  private static final Pattern CLAUSE = Pattern.compile("([ugoa]{0,4})([-+=])([rwxXst]{0,6})");

  private Modes() {}

  /** A link keeps its mode. */
  static UnaryOperator<Attributes> parse(Instruction step, String text) {
    boolean octal = text.matches("0?[0-7]{1,4}");
    if (!octal && !text.matches(CLAUSE + "(," + CLAUSE + "){0,15}")) {
      throw step.refusal("--chmod must be like 755, or like u+x,go-w");
    }
    return attributes ->
        attributes.kind() == Attributes.LINK
            ? attributes
            : attributes.withPermissions(
                octal ? Integer.parseInt(text, 8) : changed(attributes, text));
  }

  private static int changed(Attributes attributes, String clauses) {
    int mode = attributes.permissions();
    for (Matcher clause = CLAUSE.matcher(clauses); clause.find(); ) {
      int whom = clause.group(1).matches("|.*a.*") ? 0777 : bits(clause.group(1), "ugo", 3);
      boolean searchable = attributes.kind() == Attributes.DIRECTORY || (mode & 0111) != 0;
      int given =
          whom & (0111 * bits(clause.group(3).replace('X', searchable ? 'x' : '-'), "rwx", 1));
      int special = ((whom & 0100) << 5) | ((whom & 010) << 7) | ((whom & 1) << 9);
      given |=
          special
              & ((clause.group(3).contains("s") ? 06000 : 0)
                  | (clause.group(3).contains("t") ? 01000 : 0));
      mode =
          switch (clause.group(2)) {
            case "+" -> mode | given;
            case "-" -> mode & ~given;
            default -> (mode & ~(whom | special)) | given;
          };
    }
    return mode;
  }

  /** Each of the letters that is given sets a field of that width, the first the highest. */
  private static int bits(String given, String letters, int width) {
    return letters
        .chars()
        .reduce(
            0,
            (all, letter) -> (all << width) | (given.indexOf(letter) < 0 ? 0 : (1 << width) - 1));
  }
}
