package dev.portfire.gate;

import static java.util.Objects.requireNonNull;

import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where a connection is meant to go: to a name or to an address, never both. */
record Destination(@Nullable String name, @Nullable InetAddress address, int port) {
  private static final Pattern LABEL = Pattern.compile("[a-z0-9_-]{1,63}");

  /** Resolvers read such a last label as part of an address: 0x7f.1, 2130706433. */
  private static final Pattern NUMBER = Pattern.compile("[0-9]+|0x[0-9a-f]*");

  static final InetAddress LOCALHOST = InetAddresses.forString("127.0.0.1");

  /** In lower case and without a final dot, if it is a host's name. */
  static Optional<String> nameOf(String text) {
    String name =
        (text.endsWith(".") ? text.substring(0, text.length() - 1) : text).toLowerCase(Locale.ROOT);
    List<String> labels = List.of(name.split("\\.", -1));
    return name.length() <= 253
            && text.chars().allMatch(character -> character < 128)
            && labels.stream().allMatch(LABEL.asMatchPredicate())
            && !NUMBER.matcher(labels.getLast()).matches()
        ? Optional.of(name)
        : Optional.empty();
  }

  /** From a URL's host, a Host header's, or an SNI. */
  static Optional<Destination> of(String host, int port) {
    return Cidr.address(host.replaceFirst("^\\[(.*)]$", "$1"))
        .map(address -> new Destination(null, address, port))
        .or(
            () ->
                nameOf(host)
                    .map(
                        name ->
                            name.equals("localhost")
                                ? new Destination(null, LOCALHOST, port)
                                : new Destination(name, null, port)));
  }

  /** The ports on which a name is served by TLS or HTTP and nothing else. */
  boolean isWeb() {
    return port == 80 || port == 443;
  }

  String host() {
    return name != null ? name : InetAddresses.toUriString(requireNonNull(address));
  }

  @Override
  public String toString() {
    return host() + ":" + port;
  }
}
