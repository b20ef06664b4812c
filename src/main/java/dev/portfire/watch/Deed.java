package dev.portfire.watch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Sample;
import dev.portfire.model.Word;
import dev.portfire.profile.Linux;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One line of a trace, without its count.
 *
 * @param manner a file's access, a connection's protocol, or a call's error
 */
record Deed(Deed.Kind kind, String target, String manner, List<String> arguments) {
  /** These are those of the agent's probes.h. */
  private static final int CUT = 1 << 16;

  private static final int PROGRAM_PATH_BYTES = 124;
  private static final int TO_EXECUTE = 0x20;

  private static final int UNIX = 1;
  private static final int IPV4 = 2;
  private static final int IPV6 = 10;

  /** Each has room of its own, so that no flood of one hides another. */
  enum Kind implements Word {
    PROGRAMS(500),
    FILES(2000),
    CONNECTIONS(500),
    FAILURES(500);

    final int most;

    Kind(int most) {
      this.most = most;
    }
  }

  static Deed ofFile(Sample.Sighting seen, Outside outside) {
    int flags = seen.detail();
    return new Deed(
        Kind.FILES,
        outside.tidy(((flags & CUT) == 0 ? "" : "...") + stringAt(seen.text().array(), 0)),
        (flags & TO_EXECUTE) != 0 ? "execute" : (flags & ~CUT) != 0 ? "write" : "read",
        List.of());
  }

  static Deed ofFailure(int call, int errno) {
    return new Deed(Kind.FAILURES, Linux.nameOfCall(call), Linux.nameOfError(errno), List.of());
  }

  static Deed ofProgram(Sample.Sighting seen, Outside outside) {
    byte[] text =
        Arrays.copyOf(seen.text().array(), Math.max(PROGRAM_PATH_BYTES, seen.text().length()));
    int length = Math.clamp(seen.detail(), 0, text.length - PROGRAM_PATH_BYTES);
    String words = new String(text, PROGRAM_PATH_BYTES, length, UTF_8);
    return new Deed(
        Kind.PROGRAMS,
        outside.tidy(stringAt(text, 0) + (text[PROGRAM_PATH_BYTES - 2] == 0 ? "" : "...")),
        "",
        Stream.of(
                (length < seen.detail() ? words + "..." : words.replaceFirst("\0\\z", ""))
                    .split("\0", -1))
            .map(outside::tidy)
            .toList());
  }

  /** Empty for an address that leads only to the kernel. */
  static Optional<Deed> ofConnection(Sample.Sighting seen, Outside outside) {
    byte[] address = Arrays.copyOf(seen.text().array(), Math.max(24, seen.text().length()));
    int port = ByteBuffer.wrap(address).getChar(2);
    String protocol = seen.detail() == 1 ? "tcp" : seen.detail() == 2 ? "udp" : "raw";
    String target =
        switch (address[0]) {
          case UNIX -> address[2] == 0 ? "@" + stringAt(address, 3) : stringAt(address, 2);
          case IPV4 -> outside.nameOf(addressIn(address, 4, 8), port);
          case IPV6 -> outside.nameOf(addressIn(address, 8, 24), port);
          default -> "";
        };
    return Optional.of(
            new Deed(
                Kind.CONNECTIONS,
                outside.tidy(target),
                address[0] == UNIX ? "unix" : protocol,
                List.of()))
        .filter(_ -> !target.isEmpty());
  }

  private static InetAddress addressIn(byte[] bytes, int from, int to) {
    try {
      return InetAddress.getByAddress(Arrays.copyOfRange(bytes, from, to));
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("an address has 4 or 16 bytes", e);
    }
  }

  static String stringAt(byte[] bytes, int start) {
    int end = start;
    while (end < bytes.length && bytes[end] != 0) {
      end++;
    }
    return new String(bytes, start, end - start, UTF_8);
  }
}
