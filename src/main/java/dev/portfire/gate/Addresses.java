package dev.portfire.gate;

import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Which addresses the host may dial for a tenant: public ones, and what the operator granted.
 *
 * @param isOwn whether an address is one of this host's
 * @param ownPort whether the daemon listens there
 */
record Addresses(List<Target> granted, Predicate<InetAddress> isOwn, IntPredicate ownPort) {
  private static final List<Cidr> NOT_PUBLIC =
      Stream.of(
              "0.0.0.0/8",
              "10.0.0.0/8",
              "100.64.0.0/10",
              "127.0.0.0/8",
              "168.63.129.16/32", // Azure's metadata
              "169.254.0.0/16",
              "172.16.0.0/12",
              "192.0.0.0/24",
              "192.0.2.0/24",
              "192.88.99.0/24",
              "192.168.0.0/16",
              "198.18.0.0/15",
              "198.51.100.0/24",
              "203.0.113.0/24",
              "224.0.0.0/3",
              "::/3",
              "4000::/2",
              "8000::/1", // all but global unicast
              "2001::/23",
              "2001:db8::/32",
              "2002::/16",
              "3fff::/20")
          .map(Cidr::of)
          .toList();

  private static final Cidr NAT64 = Cidr.of("64:ff9b::/96");

  /** One entry of the operator's list: a range, with ports or without. */
  static Target parseGrant(String text) {
    Target target = Target.parse(text, Target.ALL, Target.ALL);
    if (target.range() == null) {
      throw new Malformed("it must be an address or a range, like 10.1.0.0/16 or 10.1.2.3:5432");
    }
    return target;
  }

  static boolean isOfThisHost(InetAddress address) {
    try {
      return address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null;
    } catch (SocketException e) {
      return true;
    }
  }

  /** Where packets to the address end up. */
  static InetAddress effective(InetAddress address) {
    return NAT64.contains(address)
        ? InetAddresses.fromInteger(ByteBuffer.wrap(address.getAddress()).getInt(12))
        : address;
  }

  void check(InetAddress dialled, int port) throws Denied {
    InetAddress address = effective(dialled);
    var to = new Destination(null, address, port);
    if (address.isAnyLocalAddress() || address.isMulticastAddress()) {
      throw new Denied(Denial.Kind.CONNECT, "its address is no single host's");
    }
    boolean own = isOwn.test(address);
    List<Target> grants = granted.stream().filter(grant -> grant.matches(to)).toList();
    if (own
        && ownPort.test(port)
        && grants.stream()
            .noneMatch(grant -> grant.ports().equals(List.of(new Target.Ports(port, port))))) {
      throw new Denied(
          Denial.Kind.CONNECT,
          "that is the daemon's own port, and the operator has not granted it by number");
    }
    if (grants.isEmpty()
        && (own || NOT_PUBLIC.stream().anyMatch(range -> range.contains(address)))) {
      throw new Denied(
          Denial.Kind.CONNECT,
          "its address is private, and the operator has not granted it with allow_private");
    }
  }
}
