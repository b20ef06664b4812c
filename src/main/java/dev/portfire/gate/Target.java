package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.channel.Agent;
import java.net.IDN;
import java.net.Inet6Address;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The hosts and ports of a rule.
 *
 * @param name a name, {@code *.} and a name, or {@code *} for every name and address
 */
record Target(@Nullable String name, @Nullable Cidr range, List<Ports> ports) {
  /** From the first to the last. */
  record Ports(int first, int last) {}

  static final List<Ports> ALL = List.of(new Ports(1, 65_535));
  static final List<Ports> WEB = List.of(new Ports(80, 80), new Ports(443, 443));

  private static final Pattern PORTS = Pattern.compile("([0-9]{1,5})(?:-([0-9]{1,5}))?");
  private static final Pattern BRACKETED = Pattern.compile("\\[([^]]+)](/[0-9]+)?(?::(.*))?");

  /** The defaults are for a target that names no port. */
  static Target parse(String written, List<Ports> forNames, List<Ports> forAddresses) {
    String text = written.strip().toLowerCase(Locale.ROOT);
    if (text.contains("://") || text.contains("@")) {
      throw new Malformed(
          text.contains("@") ? "it must not have a login" : "it must be a host, and not a URL");
    }
    Matcher bracketed = BRACKETED.matcher(text);
    int colon = text.lastIndexOf(':');
    String host = text;
    String ports = null;
    if (bracketed.matches()) {
      host = bracketed.group(1) + requireNonNullElse(bracketed.group(2), "");
      ports = bracketed.group(3);
    } else if (colon >= 0 && (colon == text.indexOf(':') || text.lastIndexOf('/', colon) >= 0)) {
      host = text.substring(0, colon);
      ports = text.substring(colon + 1);
    }
    Optional<Cidr> range = Cidr.parse(host);
    List<Ports> chosen =
        ports != null ? portsOf(ports) : range.isPresent() ? forAddresses : forNames;
    if (range.isPresent()) {
      return new Target(null, range.get(), chosen);
    }
    String name = nameOf(host);
    return name.equals("localhost")
        ? new Target(null, new Cidr(Destination.LOCALHOST, 32), chosen)
        : new Target(name, null, chosen);
  }

  private static List<Ports> portsOf(String text) {
    if (text.equals("*")) {
      return ALL;
    }
    Matcher parts = PORTS.matcher(text);
    if (parts.matches()) {
      var ports =
          new Ports(
              Integer.parseInt(parts.group(1)),
              Integer.parseInt(requireNonNullElse(parts.group(2), parts.group(1))));
      if (ports.first() >= 1 && ports.first() <= ports.last() && ports.last() <= 65_535) {
        return List.of(ports);
      }
    }
    throw new Malformed("its port must be from 1 to 65535, a range like 8000-8100, or *");
  }

  private static String nameOf(String host) {
    if (host.equals("*")) {
      return host;
    }
    String wild = host.startsWith("*.") ? "*." : "";
    String name = host.substring(wild.length());
    if (name.contains("/")) {
      throw new Malformed(
          "it is no range like 10.1.0.0/16, and a path needs http:// or https:// before the host");
    }
    if (name.contains("*")) {
      throw new Malformed("a * may only be the whole host, or begin it as in *.example.com");
    }
    Optional<String> ascii;
    try {
      ascii = Destination.nameOf(IDN.toASCII(name));
    } catch (IllegalArgumentException e) {
      ascii = Optional.empty();
    }
    return wild
        + ascii.orElseThrow(
            () -> new Malformed("its host is neither a name nor an address in the usual form"));
  }

  boolean isEverywhere() {
    return Objects.equals(name, "*");
  }

  /** A wildcard covers itself and narrower ones too. */
  boolean hasName(String other) {
    return name != null
        && (name.startsWith("*") ? other.endsWith(name.substring(1)) : other.equals(name));
  }

  private boolean hasPorts(Ports other) {
    return ports.stream()
        .anyMatch(own -> own.first() <= other.first() && other.last() <= own.last());
  }

  boolean matches(Destination to) {
    return hasPorts(new Ports(to.port(), to.port()))
        && (isEverywhere()
            || (to.name() != null && hasName(to.name()))
            || (range != null && to.address() != null && range.contains(to.address())));
  }

  boolean covers(Target other) {
    return other.ports.stream().allMatch(this::hasPorts)
        && (isEverywhere()
            || (other.name != null && hasName(other.name))
            || (range != null && other.range != null && range.covers(other.range)));
  }

  /** A guest's loopback is its own, but for the ports of a rule that names nothing else. */
  Stream<Agent.LoopbackPorts> loopback() {
    if (range == null || !range.base().isLoopbackAddress()) {
      return Stream.empty();
    }
    return ports.stream().map(each -> new Agent.LoopbackPorts(isIpv6(), each.first(), each.last()));
  }

  boolean isIpv6() {
    return range != null && range.base() instanceof Inet6Address;
  }
}
