package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One party's say about the network: the operator's, a policy's or a request's.
 *
 * @param source names it in reasons
 * @param allow null where it leaves that to the layer before
 */
record Layer(
    String source,
    @Nullable List<Rule> allow,
    List<Rule> deny,
    List<com.google.re2j.Pattern> content,
    Map<Bound, Long> limits) {
  private static final int MAX_RULES = 256;

  static Layer of(String source, Network network) {
    Map<Bound, Long> limits = new EnumMap<>(Bound.class);
    for (Bound bound : Bound.values()) {
      if (bound.in(network.limits()) != null) {
        limits.put(
            bound,
            Refusal.within(
                "network.limits." + bound.word(), bound.in(network.limits()), 0, 1, bound.most));
      }
    }
    return new Layer(
        source,
        network.allow() == null
            ? null
            : Malformed.parseAll("network.allow", network.allow(), MAX_RULES, Rule::parse),
        Malformed.parseAll("network.deny", network.deny(), MAX_RULES, Rule::parseDenial),
        Patterns.compileAll("network.block_content", network.blockContent()),
        limits);
  }

  /** For a layer that others can only narrow: with no list, it allows nothing. */
  static Layer ceiling(String source, @Nullable Network network) {
    Layer layer = of(source, requireNonNullElse(network, new Network(null, null, null, null)));
    return new Layer(
        source,
        requireNonNullElse(layer.allow, List.of()),
        layer.deny,
        layer.content,
        layer.limits);
  }

  List<Rule> allowing() {
    return requireNonNullElse(allow, List.of());
  }

  /** About how much memory it takes. */
  long weight() {
    return Stream.concat(allowing().stream(), deny.stream())
            .mapToLong(rule -> 500 + 10L * rule.text().length())
            .sum()
        + content.stream().mapToLong(pattern -> 500 + 150L * pattern.programSize()).sum();
  }

  /** A limit that a policy leaves out is its default, and no request's to raise. */
  Layer withDefaultLimits() {
    Map<Bound, Long> all = new EnumMap<>(Bound.class);
    Stream.of(Bound.values())
        .forEach(bound -> all.put(bound, limits.getOrDefault(bound, bound.byDefault)));
    return new Layer(source, allow, deny, content, all);
  }

  /** Nothing is narrowed in silence: what asks for more than the outer layer has is refused. */
  void requireWithin(Layer outer) {
    for (int index = 0; index < allowing().size(); index++) {
      Rule rule = allowing().get(index);
      Turns.giveWay();
      if (outer.allowing().stream().noneMatch(wider -> wider.covers(rule))) {
        throw Refusal.of(
            ErrorCode.FORBIDDEN,
            "network.allow[" + index + "]",
            "%s, in %s, is more than %s allows"
                .formatted(Text.quote(rule.text()), source, outer.source));
      }
    }
    limits.forEach(
        (bound, value) -> {
          long most = outer.limits.getOrDefault(bound, bound.most);
          if (value > most) {
            throw Refusal.of(
                ErrorCode.FORBIDDEN,
                "network.limits." + bound.word(),
                "%d, in %s, is over the %d of %s".formatted(value, source, most, outer.source));
          }
        });
  }
}
