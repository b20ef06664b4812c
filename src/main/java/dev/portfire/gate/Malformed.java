package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What is wrong with a rule or a pattern. Whoever knows its field makes a refusal of it. */
final class Malformed extends RuntimeException {
  Malformed(String reason) {
    super(reason);
  }

  /** Parses each, and names the one that fails. */
  static <T> List<T> parseAll(
      String field, @Nullable List<String> texts, int most, Function<String, T> parser) {
    List<String> all = requireNonNullElse(texts, List.of());
    if (all.size() > most) {
      throw Refusal.of(ErrorCode.REQUEST_TOO_LARGE, field, "has over " + most + " entries");
    }
    return IntStream.range(0, all.size())
        .mapToObj(index -> parse(field + "[" + index + "]", all.get(index), parser))
        .toList();
  }

  static <T> T parse(String field, String text, Function<String, T> parser) {
    try {
      return parser.apply(text);
    } catch (Malformed e) {
      throw Refusal.invalid(field, Text.quote(text) + " is not valid: " + e.getMessage());
    }
  }
}
