package dev.portfire.gate;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Only judged: nothing here is dialled or looked up. */
class AddressesTest {
  private static final InetAddress OWN = InetAddress.ofLiteral("93.184.216.1");

  private static boolean allows(String address, int port, String... granted) {
    try {
      new Addresses(
              Stream.of(granted).map(Addresses::parseGrant).toList(),
              each -> each.isLoopbackAddress() || each.equals(OWN),
              own -> own == 7411)
          .check(InetAddress.ofLiteral(address), port);
      return true;
    } catch (Denied denied) {
      return false;
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "0.1.2.3",
        "10.0.0.1",
        "172.31.255.255",
        "192.168.0.1",
        "169.254.169.254",
        "100.100.100.200",
        "168.63.129.16",
        "192.0.0.192",
        "224.0.0.1",
        "255.255.255.255",
        "240.240.0.1",
        "::",
        "::1",
        "::127.0.0.1",
        "::ffff:127.0.0.1",
        "::ffff:a9fe:a9fe",
        "::ffff:0:a00:1",
        "64:ff9b::a9fe:a9fe",
        "64:ff9b:1::1",
        "2002:7f00:1::",
        "2001:0:1::",
        "fe80::1",
        "fec0::1",
        "fd00:ec2::254",
        "ff02::1",
        "93.184.216.1"
      })
  void whatIsNotPublicIsDenied(String address) {
    assertThat(allows(address, 443)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"93.184.216.2", "172.32.0.1", "100.128.0.1", "2606:2800::1", "64:ff9b::5db8:d802"})
  void whatIsPublicIsAllowed(String address) {
    assertThat(allows(address, 443)).isTrue();
  }

  @Test
  void aGrantOpensItsRangeAndItsPorts() {
    assertThat(allows("10.1.2.3", 5432, "10.1.0.0/16:5432")).isTrue();
    assertThat(allows("10.1.2.3", 22, "10.1.0.0/16:5432")).isFalse();
    assertThat(allows("10.2.0.0", 5432, "10.1.0.0/16:5432")).isFalse();
    assertThat(allows("0.0.0.0", 80, "0.0.0.0/0")).isFalse();
  }

  @Test
  void theDaemonsPortMustBeNamed() {
    assertThat(allows("127.0.0.2", 7411, "127.0.0.0/8", "127.0.0.0/8:7000-8000")).isFalse();
    assertThat(allows("93.184.216.1", 7411, "0.0.0.0/0")).isFalse();
    assertThat(allows("127.0.0.1", 7411, "127.0.0.1:7411")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "127.1",
        "127.0.0.1.",
        "１２７.0.0.1",
        "a.0x7f",
        "[::1%lo]"
      })
  void anAddressInAnOddSpellingIsNeitherANameNorAnAddress(String host) {
    assertThat(Destination.of(host, 80)).isEmpty();
  }
}
