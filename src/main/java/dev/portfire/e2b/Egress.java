package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import com.google.common.net.InetAddresses;
import dev.portfire.gate.Network;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.math.BigInteger;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** E2B's rules for a network: all is open, and what is allowed beats what is denied. */
record Egress(
    @Nullable List<String> allowOut, @Nullable List<String> denyOut, @Nullable Boolean internet) {
  private static final String EVERYTHING = "0.0.0.0/0";
  private static final int MAX_RULES = 256;

  /** Null if nothing was said. */
  static @Nullable Egress of(Asked network, @Nullable Boolean internet) {
    List<String> allow = network.texts("allowOut");
    List<String> deny = network.texts("denyOut");
    if (allow.size() + deny.size() > MAX_RULES) {
      throw Refusal.invalid("network", "has over " + MAX_RULES + " rules");
    }
    return allow.isEmpty() && deny.isEmpty() && internet == null
        ? null
        : new Egress(allow.isEmpty() ? null : allow, deny.isEmpty() ? null : deny, internet);
  }

  /** Here, "all" is what the tenant is granted. */
  static Network within(Network granted, @Nullable Egress asked) {
    if (asked == null) {
      return granted;
    }
    List<String> allow = requireNonNullElse(asked.allowOut, List.of());
    List<String> deny = requireNonNullElse(asked.denyOut, List.of());
    List<Span> denied =
        deny.stream()
            .map(
                rule ->
                    Span.of(rule)
                        .orElseThrow(
                            () ->
                                Refusal.invalid(
                                    "denyOut", Text.quote(rule) + " is no address and no range")))
            .toList();
    if (allow.contains(EVERYTHING)) {
      return granted;
    }
    if (deny.contains(EVERYTHING) || Objects.equals(asked.internet, false)) {
      return new Network(allow, null, null, null);
    }
    for (String rule : allow) {
      Span spared =
          Span.of(rule)
              .orElseThrow(
                  () ->
                      Refusal.invalid(
                          "allowOut", "a name there needs " + EVERYTHING + " in denyOut"));
      denied =
          denied.stream()
              .flatMap(span -> span.without(spared))
              .distinct()
              .limit(MAX_RULES + 1)
              .toList();
      if (denied.size() > MAX_RULES) {
        throw Refusal.invalid(
            "denyOut",
            "less what allowOut spares, it takes over "
                + MAX_RULES
                + " ranges. Deny "
                + EVERYTHING
                + ", and allow what is needed");
      }
    }
    return new Network(granted.allow(), denied.stream().map(Span::toString).toList(), null, null);
  }

  /** The addresses of {@code width} bits that begin with the {@code bits} of the prefix. */
  private record Span(BigInteger prefix, int bits, int width) {
    static Optional<Span> of(String rule) {
      String[] parts = rule.strip().split("/", 2);
      if (!parts[0].matches("[0-9a-fA-F:.]+")
          || !InetAddresses.isInetAddress(parts[0])
          || (parts.length > 1 && !parts[1].matches("[0-9]{1,3}"))) {
        return Optional.empty();
      }
      byte[] address = InetAddresses.forString(parts[0]).getAddress();
      int width = 8 * address.length;
      int bits = parts.length > 1 ? Integer.parseInt(parts[1]) : width;
      return Optional.of(new Span(new BigInteger(1, address).shiftRight(width - bits), bits, width))
          .filter(_ -> bits <= width);
    }

    boolean covers(Span other) {
      return width == other.width
          && bits <= other.bits
          && other.prefix.shiftRight(other.bits - bits).equals(prefix);
    }

    Stream<Span> without(Span other) {
      if (other.covers(this) || !covers(other)) {
        return Stream.of(this).filter(_ -> !other.covers(this));
      }
      return Stream.of(prefix.shiftLeft(1), prefix.shiftLeft(1).setBit(0))
          .flatMap(half -> new Span(half, bits + 1, width).without(other));
    }

    @Override
    public String toString() {
      BigInteger first = prefix.shiftLeft(width - bits);
      return InetAddresses.toAddrString(
              width == 32
                  ? InetAddresses.fromIPv4BigInteger(first)
                  : InetAddresses.fromIPv6BigInteger(first))
          + "/"
          + bits;
    }
  }
}
