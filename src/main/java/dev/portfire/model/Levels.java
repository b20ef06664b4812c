package dev.portfire.model;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What this host offers, and the choice among it. Nothing ever gets less than was asked.
 *
 * @param offered strongest first
 * @param usual for a request that names none
 * @param obstacles why each of the others is not offered
 */
public record Levels(List<Level> offered, Isolation usual, Map<Isolation, String> obstacles) {
  public static final String STRONGEST = "strongest";

  /** One that lacks nothing. */
  public static Levels only(Isolation isolation) {
    return new Levels(List.of(new Level(isolation, "", Set.of())), isolation, Map.of());
  }

  public Optional<Level> find(Isolation isolation) {
    return offered.stream().filter(level -> level.isolation() == isolation).findFirst();
  }

  /**
   * The level that was asked for. Without that, the usual one if it will do, or else the weakest
   * that will.
   *
   * @param asked a request's word
   * @param minimum its tenant's
   */
  public Level choose(@Nullable String asked, @Nullable Isolation minimum) {
    Isolation wanted =
        asked == null
            ? usual
            : asked.strip().equalsIgnoreCase(STRONGEST)
                ? offered.getFirst().isolation()
                : Word.parse(Isolation.class, "isolation", asked);
    boolean raised = minimum != null && !wanted.isAtLeast(minimum);
    Isolation least = minimum != null && raised ? minimum : wanted;
    return offered.reversed().stream()
        .filter(level -> level.isolation() == least || level.isolation().isAtLeast(usual))
        .filter(level -> level.isolation().isAtLeast(least))
        .findFirst()
        .orElseThrow(
            () ->
                Refusal.of(
                    ErrorCode.ISOLATION_UNAVAILABLE,
                    "isolation",
                    (raised ? "the tenant's minimum is " + least.word() + ", and " : "")
                        + "this host offers only "
                        + offered.stream()
                            .map(level -> level.isolation().word())
                            .collect(joining(", "))));
  }

  /** For work that names no level and needs this: the usual one, or one that is stronger. */
  public Level able(Capability capability, @Nullable Isolation minimum, String field) {
    Level least = choose(null, minimum);
    Level level =
        offered.reversed().stream()
            .filter(each -> each.has(capability) && each.isolation().isAtLeast(least.isolation()))
            .findFirst()
            .orElse(least);
    level.require(capability, field);
    return level;
  }
}
