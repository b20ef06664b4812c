package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.google.re2j.Pattern;
import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.watch.Watch;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks for a policy's patterns in the code that a request brings. */
record Screening(List<Pattern> refuse, List<Pattern> approve) {
  /** Where requests have code. */
  private static final List<String> FIELDS =
      List.of(
          "code",
          "code_base64",
          "command",
          "args",
          "shell",
          "files",
          "cases",
          "stdin",
          "stdin_base64",
          "env",
          "dockerfile",
          "warm_up");

  /** Refuses a malformed pattern. */
  static Optional<Screening> of(@Nullable Watch watch) {
    return Optional.ofNullable(watch)
        .map(Watch::screen)
        .map(
            screen ->
                new Screening(
                    byLines("watch.screen.refuse", screen.refuse()),
                    byLines("watch.screen.approve", screen.approve())));
  }

  /** In code, ^ and $ mean a line's ends. */
  private static List<Pattern> byLines(String field, @Nullable List<String> texts) {
    return Patterns.compileAll(field, texts).stream()
        .map(pattern -> Pattern.compile(pattern.pattern(), pattern.flags() | Pattern.MULTILINE))
        .toList();
  }

  /** Throws if it is refused. Returns why it needs an approval, if it does. */
  Optional<String> check(JsonNode request) {
    List<String> texts =
        FIELDS.stream()
            .map(request::path)
            .flatMap(GateJson::nodes)
            .flatMap(Screening::textOf)
            .toList();
    Optional<String> refused = find(refuse, texts);
    if (refused.isPresent()) {
      throw new Refusal(ErrorCode.FORBIDDEN, "it is refused by the screen: " + refused.get());
    }
    return find(approve, texts);
  }

  private static Optional<String> find(List<Pattern> patterns, List<String> texts) {
    try {
      Patterns.forbid(patterns, () -> texts, new Turns(), Denial.Kind.CONTENT, "the request");
      return Optional.empty();
    } catch (Denied found) {
      return Optional.of(found.reason());
    }
  }

  /** However it was saved: in UTF-16, with a byte order mark, or with CRLF. Words make a line. */
  private static Stream<String> textOf(JsonNode node) {
    String text =
        switch (node) {
          case BinaryNode binary -> Disk.textOf(binary.binaryValue());
          case JsonNode list when list.isArray() ->
              String.join(" ", list.valueStream().map(JsonNode::asText).toList());
          default -> node.asText();
        };
    return Stream.of(text.replaceFirst("^\ufeff", "").replace("\r\n", "\n"))
        .filter(each -> !each.isBlank());
  }
}
