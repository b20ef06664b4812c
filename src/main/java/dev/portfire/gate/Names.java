package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A list of secrets or tools, in a policy or a request. */
final class Names {
  private static final int MAX_NAMES = 64;

  private Names() {}

  static <T> List<T> findAll(
      String field, @Nullable List<String> names, Function<String, Optional<T>> finder) {
    return Malformed.parseAll(
            field,
            names,
            MAX_NAMES,
            name ->
                finder.apply(name).orElseThrow(() -> new Malformed("there is none of that name")))
        .stream()
        .distinct()
        .toList();
  }

  /** Those that were asked for, which must be among the policy's, or else the policy's. */
  static @Nullable List<String> narrow(
      String field,
      @Nullable List<String> asked,
      @Nullable Policy policy,
      Function<Policy, @Nullable List<String>> part) {
    if (policy == null) {
      return asked;
    }
    List<String> allowed = requireNonNullElse(part.apply(policy), List.of());
    for (String name : requireNonNullElse(asked, List.<String>of())) {
      if (allowed.stream().noneMatch(each -> Shelf.keyOf(each).equals(Shelf.keyOf(name)))) {
        throw Refusal.of(
            ErrorCode.FORBIDDEN,
            field,
            Text.quote(name) + " is more than the policy " + policy.name() + " allows");
      }
    }
    return requireNonNullElse(asked, allowed);
  }

  /** The same, but what is not among the policy's is left out. */
  static Stream<String> stillAllowed(
      @Nullable List<String> asked,
      @Nullable Policy policy,
      Function<Policy, @Nullable List<String>> part) {
    List<String> allowed =
        requireNonNullElse(policy == null ? asked : part.apply(policy), List.of());
    return requireNonNullElse(asked, allowed).stream()
        .filter(
            name -> allowed.stream().anyMatch(each -> Shelf.keyOf(each).equals(Shelf.keyOf(name))));
  }
}
