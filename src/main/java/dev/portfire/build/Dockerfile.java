package dev.portfire.build;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits a Dockerfile into its instructions, and refuses those that a build could not honour. */
final class Dockerfile {
  private static final int MAX_LENGTH = 1 << 20;
  private static final int MAX_INSTRUCTIONS = 1000;
  private static final int MAX_HEREDOCS = 64;
  private static final Pattern DIRECTIVE =
      Pattern.compile("(?i)#\\s*+(syntax|escape|check)\\s*+=(.*)");
  private static final Pattern FLAG = Pattern.compile("--([\\w-]*+)(?:=(\\S*+))?+(?:\\s++|$)");
  private static final Pattern MARKER = Pattern.compile("\\d*+<<-?+\\s*+([^<]++)");

  private final List<String> lines;
  private final List<Instruction> instructions = new ArrayList<>();
  private char escape = '\\';
  private int next;

  Dockerfile(String text) {
    if (text.length() > MAX_LENGTH) {
      throw Refusal.of(ErrorCode.REQUEST_TOO_LARGE, "dockerfile", "is over 1 MiB");
    }
    if (text.indexOf(0) >= 0) {
      throw Refusal.invalid("dockerfile", "must not contain NUL");
    }
    lines = List.of(text.replaceFirst("^\ufeff", "").split("\\r\\n?|\\n", -1));
    readDirectives();
    while (skipComments()) {
      if (instructions.size() == MAX_INSTRUCTIONS) {
        throw Instruction.refusal(next + 1, "there are over " + MAX_INSTRUCTIONS + " instructions");
      }
      instructions.add(read());
    }
    if (instructions.isEmpty()) {
      throw Refusal.invalid("dockerfile", "has no FROM");
    }
  }

  List<Instruction> instructions() {
    return instructions;
  }

  char escape() {
    return escape;
  }

  private void readDirectives() {
    for (Matcher found; next < lines.size(); next++) {
      found = DIRECTIVE.matcher(lines.get(next).strip());
      if (!found.matches()) {
        return;
      }
      if (found.group(1).equalsIgnoreCase("escape")) {
        if (!found.group(2).strip().matches("[\\\\`]")) {
          throw Instruction.refusal(next + 1, "escape must be a backslash or a backtick");
        }
        escape = found.group(2).strip().charAt(0);
      }
    }
  }

  /** Blank lines too. Returns whether a line is left. */
  private boolean skipComments() {
    while (next < lines.size()
        && (lines.get(next).isBlank() || lines.get(next).stripLeading().startsWith("#"))) {
      next++;
    }
    return next < lines.size();
  }

  private String joinContinued() {
    var whole = new StringBuilder();
    do {
      String line = lines.get(next++);
      String trimmed = line.stripTrailing();
      if (!trimmed.endsWith("" + escape) || trimmed.endsWith("" + escape + escape)) {
        return whole.append(line).toString().strip();
      }
      whole.append(trimmed, 0, trimmed.length() - 1);
    } while (skipComments());
    return whole.toString().strip();
  }

  private Instruction read() {
    int line = next + 1;
    String[] parts = joinContinued().split("\\s+", 2);
    Instruction.Keyword keyword =
        Arrays.stream(Instruction.Keyword.values())
            .filter(each -> each.name().equalsIgnoreCase(parts[0]))
            .findFirst()
            .orElseThrow(
                () ->
                    Instruction.refusal(
                        line,
                        Text.quote(parts[0])
                            + " is not one of "
                            + Arrays.toString(Instruction.Keyword.values())));
    String text = parts.length > 1 ? parts[1] : "";
    Map<String, String> flags = new LinkedHashMap<>();
    for (Matcher flag = FLAG.matcher(text); flag.lookingAt(); flag.reset(text)) {
      String name = flag.group(1).toLowerCase(Locale.ROOT);
      if (!keyword.takes(name)) {
        throw Instruction.refusal(
            line, keyword + " --" + Text.printable(name, 100) + " is not supported");
      }
      if (flags.put(name, flag.group(2) == null ? "" : flag.group(2)) != null) {
        throw Instruction.refusal(line, keyword + " has --" + name + " twice");
      }
      text = text.substring(flag.end());
    }
    if (text.isEmpty()) {
      throw Instruction.refusal(line, keyword + " needs an argument");
    }
    boolean takesHeredocs = keyword.name().matches("RUN|COPY|ADD") && Words.json(text).isEmpty();
    return new Instruction(
        line, keyword, flags, text, takesHeredocs ? readHeredocs(line, text) : List.of());
  }

  private List<Instruction.Heredoc> readHeredocs(int line, String text) {
    List<Instruction.Heredoc> heredocs = new ArrayList<>();
    for (String word : Words.split(text, escape)) {
      Matcher marker = MARKER.matcher(word);
      if (marker.matches()) {
        if (heredocs.size() == MAX_HEREDOCS) {
          throw Instruction.refusal(line, "there are over " + MAX_HEREDOCS + " here-documents");
        }
        String name = marker.group(1).replaceAll("['\"]", "");
        heredocs.add(
            new Instruction.Heredoc(word, name, readBody(line, name, word.contains("<<-"))));
      }
    }
    return heredocs;
  }

  private String readBody(int line, String name, boolean indented) {
    var body = new StringBuilder();
    while (next < lines.size()) {
      String text = lines.get(next++);
      if ((indented ? text.replaceFirst("^\\t+", "") : text).stripTrailing().equals(name)) {
        return body.toString();
      }
      body.append(text).append('\n');
    }
    throw Instruction.refusal(line, "no line " + Text.quote(name) + " ends the here-document");
  }
}
