package dev.portfire.gate;

import com.google.common.net.InetAddresses;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A range of addresses. An IPv4 address written as IPv6 is the IPv4 one. */
record Cidr(InetAddress base, int bits) {
  private static final Pattern FORM = Pattern.compile("([0-9a-f:.]{2,45})(?:/([0-9]{1,3}))?");

  /** Only a plain literal. Nothing is ever looked up. */
  static Optional<InetAddress> address(String text) {
    return text.matches("[0-9a-fA-F:.]{2,45}") && InetAddresses.isInetAddress(text)
        ? Optional.of(InetAddresses.forString(text))
        : Optional.empty();
  }

  /** Empty if it is no address at all. */
  static Optional<Cidr> parse(String text) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    return address(parts.group(1))
        .map(
            base -> {
              int width = 8 * base.getAddress().length;
              int mapped = width == 32 && text.contains(":") ? 96 : 0;
              int bits = parts.group(2) == null ? width : Integer.parseInt(parts.group(2)) - mapped;
              if (bits < 0 || bits > width) {
                throw new Malformed("its prefix length is out of range");
              }
              int lowest = number(base).getLowestSetBit();
              if (lowest >= 0 && lowest < width - bits) {
                throw new Malformed("its address has bits set beyond the prefix");
              }
              return new Cidr(base, bits);
            });
  }

  static Cidr of(String text) {
    return parse(text).orElseThrow();
  }

  private static BigInteger number(InetAddress address) {
    return new BigInteger(1, address.getAddress());
  }

  boolean contains(InetAddress address) {
    int width = 8 * base.getAddress().length;
    return 8 * address.getAddress().length == width
        && number(base).xor(number(address)).bitLength() <= width - bits;
  }

  boolean covers(Cidr other) {
    return bits <= other.bits && contains(other.base);
  }
}
