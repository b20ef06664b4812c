package dev.portfire.build;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Text;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A Dockerfile's quotes, escapes and variables. */
final class Words {
  private static final JsonMapper JSON =
      JsonMapper.builder().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS).build();
  private static final int MAX_WORD = 128 << 10;
  private static final int MAX_DOCUMENT = 2 << 20;
  private static final int MAX_NESTING = 32;

  private final Instruction instruction;
  private final char escape;
  private final Map<String, String> variables;
  private String text = "";
  private boolean document;
  private boolean checking;
  private int at;

  Words(Instruction instruction, char escape, Map<String, String> variables) {
    this.instruction = instruction;
    this.escape = escape;
    this.variables = variables;
  }

  /** The strings, if the text is a JSON list of such. */
  static Optional<List<String>> json(String text) {
    try {
      return Optional.ofNullable(text.startsWith("[") ? JSON.readTree(text) : null)
          .filter(list -> list.valueStream().allMatch(JsonNode::isTextual))
          .map(list -> list.valueStream().map(JsonNode::asText).toList());
    } catch (JsonProcessingException shellForm) {
      return Optional.empty();
    }
  }

  /** At the spaces outside quotes and braces. The words keep theirs, and {@code <<} its name. */
  static List<String> split(String text, char escape) {
    List<String> words = new ArrayList<>();
    var word = new StringBuilder();
    Deque<Character> closers = new ArrayDeque<>();
    for (int at = 0; at < text.length(); at++) {
      char next = text.charAt(at);
      char closer = closers.isEmpty() ? 0 : closers.peek();
      if (closer == 0 && Character.isWhitespace(next)) {
        if (!word.isEmpty() && !(word.length() < 5 && word.toString().matches("\\d?<<-?"))) {
          words.add(word.toString());
          word.setLength(0);
        }
        continue;
      }
      word.append(next);
      if (next == escape && closer != '\'' && at + 1 < text.length()) {
        word.append(text.charAt(++at));
      } else if (next == closer) {
        closers.pop();
      } else if (closer != '\'' && text.startsWith("${", at)) {
        closers.push('}');
      } else if (closer != '\''
          && (text.startsWith("$((", at - 1) || (closer == ')' && next == '('))) {
        closers.push(')');
      } else if (closer != '\'' && closer != '"' && quote(next) != 0) {
        closers.push(next);
      }
    }
    if (!word.isEmpty()) {
      words.add(word.toString());
    }
    return words;
  }

  private static char quote(char next) {
    return next == '"' || next == '\'' ? next : 0;
  }

  /** The instruction's arguments, in either form. */
  List<String> arguments() {
    return json(instruction.text()).orElseGet(() -> split(instruction.text(), escape));
  }

  Optional<String> flag(String name) {
    return Optional.ofNullable(instruction.flags().get(name)).map(this::expand);
  }

  /** Refuses what no value of a variable could make right. */
  void check() {
    checking = true;
    arguments().forEach(this::expand);
    instruction.flags().values().forEach(this::expand);
  }

  String expand(String word) {
    return begin(word, false);
  }

  /** In a here-document, quotes are text like any other. */
  String expandDocument(String body) {
    return begin(body, true);
  }

  private String begin(String whole, boolean isDocument) {
    text = whole;
    document = isDocument;
    at = 0;
    return upTo((char) 0, 0);
  }

  /** Takes the closer too. Zero stands for the end. */
  private String upTo(char closer, int nesting) {
    var out = new StringBuilder();
    while (at < text.length()) {
      if (nesting > MAX_NESTING || out.length() > (document ? MAX_DOCUMENT : MAX_WORD)) {
        throw instruction.refusal("has a word that is too long, or nested too deeply");
      }
      char next = text.charAt(at++);
      if (next == closer) {
        return out.toString();
      } else if (closer == '\'') {
        out.append(next);
      } else if (next == escape) {
        out.append(escaped(closer));
      } else if (next == '$') {
        out.append(variable(nesting));
      } else if (quote(next) != 0 && closer != '"' && !document) {
        out.append(upTo(next, nesting + 1));
      } else {
        out.append(next);
      }
    }
    if (closer != 0) {
      throw instruction.refusal("lacks a closing " + closer + " in " + Text.quote(text));
    }
    return out.toString();
  }

  private String escaped(char closer) {
    String special = document ? "$" + escape : "\"$" + escape;
    if (at == text.length()) {
      return "";
    }
    return (closer == '"' || document) && special.indexOf(text.charAt(at)) < 0
        ? "" + escape
        : "" + text.charAt(at++);
  }

  private boolean take(char wanted) {
    boolean found = at < text.length() && text.charAt(at) == wanted;
    at += found ? 1 : 0;
    return found;
  }

  private String variable(int nesting) {
    boolean braced = take('{');
    int start = at;
    while (at < text.length()
        && (Character.isLetterOrDigit(text.charAt(at)) || text.charAt(at) == '_')) {
      at++;
    }
    String name = text.substring(start, at);
    String value = variables.getOrDefault(name, "");
    if (!braced || (!name.isEmpty() && take('}'))) {
      return name.isEmpty() ? "$" : value;
    }
    boolean given = take(':') ? !value.isEmpty() : variables.containsKey(name);
    char operator = at < text.length() && !name.isEmpty() ? text.charAt(at++) : 0;
    if ("-+?".indexOf(operator) < 0) {
      throw instruction.refusal(
          "has a substitution in " + Text.quote(text) + " that is none of :- :+ :? - + ?");
    }
    String other = upTo('}', nesting + 1);
    if (operator == '?' && !given && !checking) {
      throw instruction.refusal("needs " + Text.quote(name) + ": " + Text.printable(other, 200));
    }
    return operator == '+' ? (given ? other : "") : given ? value : other;
  }
}
