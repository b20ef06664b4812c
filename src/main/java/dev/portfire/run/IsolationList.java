package dev.portfire.run;

import dev.portfire.model.Isolation;
import dev.portfire.model.Levels;
import dev.portfire.model.Word;
import java.util.List;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The levels of isolation, strongest first. */
@Schema
public record IsolationList(
    List<IsolationLevel> levels,
    @Schema(description = "For a request that names none, unless the minimum is stronger.")
        Isolation defaultIsolation,
    @Schema(description = "Of the caller's tenant.") @Nullable Isolation minIsolation) {

  /** One of them, on this host. */
  public record IsolationLevel(
      Isolation isolation,
      boolean offered,
      @Schema(description = "What provides it, or why it is not offered.") String detail,
      @Schema(description = "What a request on it is refused.") List<String> lacks) {}

  static IsolationList of(Levels levels, @Nullable Isolation minimum) {
    return new IsolationList(
        Stream.of(Isolation.values()).map(each -> describe(levels, each)).toList(),
        levels.usual(),
        minimum);
  }

  private static IsolationLevel describe(Levels levels, Isolation isolation) {
    return levels
        .find(isolation)
        .map(
            level ->
                new IsolationLevel(
                    isolation,
                    true,
                    level.description(),
                    level.lacks().stream().sorted().map(Word::word).toList()))
        .orElseGet(
            () ->
                new IsolationLevel(
                    isolation, false, levels.obstacles().getOrDefault(isolation, ""), List.of()));
  }
}
