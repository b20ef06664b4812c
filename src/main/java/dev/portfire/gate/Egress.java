package dev.portfire.gate;

import com.google.common.collect.Range;
import com.google.common.collect.RangeMap;
import com.google.common.collect.TreeRangeMap;
import dev.portfire.channel.Agent;
import dev.portfire.model.Text;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The rules of one run. Every layer must allow what is tried, and none may deny it. */
record Egress(List<Layer> layers) {
  static final Egress NONE = new Egress(List.of(Layer.ceiling("this run", null)));

  private static final int FEW_PORTS = 256;

  /** The list that was asked for last, and so the narrowest. */
  private List<Rule> innermost() {
    return layers.reversed().stream()
        .filter(layer -> layer.allow() != null)
        .findFirst()
        .map(Layer::allowing)
        .orElse(List.of());
  }

  boolean isOpen() {
    return !innermost().isEmpty();
  }

  List<Agent.LoopbackPorts> loopback() {
    return innermost().stream().flatMap(rule -> rule.target().loopback()).toList();
  }

  /**
   * All that its rules name, and the web's, so that what is tried there is listed. None is there
   * twice: one for IPv6 is for IPv4 too.
   */
  List<Agent.LoopbackPorts> ports() {
    RangeMap<Integer, Boolean> all = TreeRangeMap.create();
    Stream.concat(
            Stream.of(new Target("*", null, Target.WEB)), innermost().stream().map(Rule::target))
        .sorted(Comparator.comparing(Target::isIpv6))
        .forEach(
            target ->
                target
                    .ports()
                    .forEach(
                        each ->
                            all.put(
                                Range.closedOpen(each.first(), each.last() + 1), target.isIpv6())));
    return all.asMapOfRanges().entrySet().stream()
        .map(
            each ->
                new Agent.LoopbackPorts(
                    each.getValue(),
                    each.getKey().lowerEndpoint(),
                    each.getKey().upperEndpoint() - 1))
        .toList();
  }

  /** Whether they are more than a guest can listen on one by one. */
  boolean hasManyPorts() {
    return ports().stream().mapToInt(each -> each.last() - each.first() + 1).sum() > FEW_PORTS;
  }

  private Stream<Rule> rules() {
    return layers.stream()
        .flatMap(layer -> Stream.concat(layer.allowing().stream(), layer.deny().stream()));
  }

  List<com.google.re2j.Pattern> content() {
    return layers.stream().flatMap(layer -> layer.content().stream()).toList();
  }

  /** The first layer's is only a ceiling, so it raises no default. */
  long limit(Bound bound) {
    long asked =
        layers.stream()
            .skip(1)
            .flatMap(layer -> Stream.ofNullable(layer.limits().get(bound)))
            .min(Long::compare)
            .orElse(bound.byDefault);
    return Math.min(asked, layers.getFirst().limits().getOrDefault(bound, bound.most));
  }

  boolean mayEndTls() {
    return !content().isEmpty()
        || rules().anyMatch(rule -> rule.isConditional() || rule.terminate() || rule.approval());
  }

  boolean readsHttp(Destination to) {
    return !content().isEmpty() || rules().anyMatch(rule -> rule.readsHttp(to));
  }

  boolean looksAtRequests(Destination to) {
    return rules().anyMatch(rule -> rule.isConditional() && rule.reach().matches(to));
  }

  /** Whether a protocol other than TLS and HTTP may pass. */
  boolean takesAnyProtocol(Destination to) {
    var raw = Attempt.connection(to, null);
    return !readsHttp(to)
        && !(to.name() != null && to.isWeb())
        && layers.stream()
            .allMatch(
                layer ->
                    layer.allow() == null
                        || layer.allowing().stream().anyMatch(rule -> rule.allows(raw)));
  }

  void checkName(String name) throws Denied {
    check(
        Denial.Kind.DNS,
        rule ->
            !rule.isConditional()
                && rule.reach().ports().equals(Target.ALL)
                && rule.reach().hasName(name),
        rule -> rule.target().hasName(name));
  }

  /** Before anything is known of what will be sent. */
  void checkDestination(Destination to) throws Denied {
    check(
        Denial.Kind.CONNECT,
        rule -> !rule.isConditional() && rule.reach().matches(to),
        rule -> rule.target().matches(to));
  }

  /** For another way to say a destination: its resolved address, or a name given to an address. */
  void checkAlias(Destination to, Destination alias) throws Denied {
    // A rule that reaches both has its say on each request. One that reaches only the alias can't.
    Predicate<Rule> onlyAlias = rule -> !rule.reach().matches(to) && rule.reach().matches(alias);
    forbid(Denial.Kind.CONNECT, onlyAlias);
    Optional<Rule> held = rules().filter(Rule::approval).filter(onlyAlias).findFirst();
    if (held.isPresent()) {
      throw new Denied(
          Denial.Kind.APPROVAL,
          "the rule "
              + Text.quote(held.get().text())
              + " holds it for approval, so it must be reached as that rule names it");
    }
  }

  /** Whether it matters which name a connection to an address is for. */
  boolean restrictsNames() {
    return layers.stream()
        .flatMap(
            layer ->
                Stream.concat(
                    layer.deny().stream(), layer.allowing().stream().filter(Rule::approval)))
        .anyMatch(rule -> rule.target().name() != null);
  }

  /** Returns whether it needs an approval too. */
  boolean check(Attempt attempt) throws Denied {
    check(
        attempt.method() == null ? Denial.Kind.CONNECT : Denial.Kind.REQUEST,
        rule -> rule.catches(attempt),
        rule -> rule.allows(attempt));
    return needsApproval(attempt);
  }

  boolean needsApproval(Attempt attempt) {
    return rules().anyMatch(rule -> rule.approval() && rule.catches(attempt));
  }

  private void check(Denial.Kind kind, Predicate<Rule> denies, Predicate<Rule> allows)
      throws Denied {
    if (!isOpen()) {
      throw new Denied(kind, "no network is allowed");
    }
    forbid(kind, denies);
    for (Layer layer : layers.reversed()) {
      if (layer.allow() != null && layer.allowing().stream().noneMatch(allows)) {
        throw new Denied(kind, "no rule of " + layer.source() + " allows it");
      }
    }
  }

  private void forbid(Denial.Kind kind, Predicate<Rule> denies) throws Denied {
    for (Layer layer : layers) {
      for (Rule rule : layer.deny()) {
        if (denies.test(rule)) {
          throw new Denied(
              kind, "the rule " + Text.quote(rule.text()) + " of " + layer.source() + " denies it");
        }
      }
    }
  }
}
