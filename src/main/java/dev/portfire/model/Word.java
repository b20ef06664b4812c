package dev.portfire.model;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.List;
import java.util.Locale;

/** An enum that the API, the CLI and the logs all call by its name in lower case. */
public interface Word {
  String name();

  @JsonValue
  default String word() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** A request's word, in any letter case. */
  static <E extends Enum<E> & Word> E parse(Class<E> type, String field, String text) {
    List<E> all = List.of(type.getEnumConstants());
    return all.stream()
        .filter(value -> value.word().equalsIgnoreCase(text.strip()))
        .findFirst()
        .orElseThrow(
            () ->
                Refusal.invalid(
                    field,
                    Text.quote(text) + " is not one of " + all.stream().map(Word::word).toList()));
  }
}
