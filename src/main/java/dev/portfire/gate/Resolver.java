package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.portfire.model.Digests;
import java.net.InetAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A guest's DNS. An allowed name gets a made-up address that stands for it in this run. Nothing is
 * asked of any real resolver until a connection to that address has been allowed.
 */
final class Resolver {
  private static final Cidr MADE_UP = Cidr.of("240.240.0.0/16");
  private static final int MAX_NAMES = 10_000;
  private static final int HEADER = 12;
  private static final int TYPE_A = 1;
  private static final int FORMAT_ERROR = 1;
  private static final int NO_SUCH_NAME = 3;

  private final Egress egress;
  private final Journal journal;
  private final Map<Integer, String> names = new HashMap<>();
  private final Map<String, Integer> numbers = new HashMap<>();

  Resolver(Egress egress, Journal journal) {
    this.egress = egress;
    this.journal = journal;
  }

  /** Empty for what is not even a question. */
  byte[] answer(byte[] query) {
    if (query.length < HEADER || (query[2] & 0x80) != 0) {
      return new byte[0];
    }
    ByteBuffer in = ByteBuffer.wrap(query);
    List<String> labels = new ArrayList<>();
    int type;
    try {
      in.position(HEADER);
      for (int length; (length = Byte.toUnsignedInt(in.get())) != 0; ) {
        byte[] label = new byte[length];
        in.get(label);
        labels.add(new String(label, ISO_8859_1).replace(".", "\\."));
      }
      type = in.getInt() >>> 16;
    } catch (BufferUnderflowException e) {
      return reply(query, HEADER, FORMAT_ERROR, null);
    }
    String asked = String.join(".", labels);
    try {
      String name =
          Destination.nameOf(asked)
              .orElseThrow(() -> new Denied(Denial.Kind.DNS, "that is no host's name"));
      egress.checkName(name);
      int address = addressOf(name);
      return reply(query, in.position(), 0, type == TYPE_A ? address : null);
    } catch (Denied denied) {
      journal.denied(asked.toLowerCase(Locale.ROOT), denied);
      return reply(query, in.position(), NO_SUCH_NAME, null);
    }
  }

  private static byte[] reply(byte[] query, int questionEnd, int code, @Nullable Integer address) {
    ByteBuffer out = ByteBuffer.allocate(questionEnd + (address == null ? 0 : 16));
    out.put(query, 0, 2)
        .put((byte) (0x80 | (query[2] & 1)))
        .put((byte) (0x80 | code))
        .putShort((short) (questionEnd > HEADER ? 1 : 0))
        .putShort((short) (address == null ? 0 : 1))
        .putInt(0)
        .put(query, HEADER, questionEnd - HEADER);
    if (address != null) { // the question's name, type A, class IN, an hour
      out.putShort((short) (0xc000 | HEADER))
          .putInt(0x10001)
          .putInt(3600)
          .putShort((short) 4)
          .putInt(address);
    }
    return out.array();
  }

  private synchronized int addressOf(String name) throws Denied {
    Integer number = numbers.get(name);
    if (number == null) {
      if (names.size() == MAX_NAMES) {
        throw new Denied(Denial.Kind.LIMIT, "a run may look up " + MAX_NAMES + " names");
      }
      // By its hash, so that an address that a sandbox remembers past a restart is no other name's.
      number = Integer.parseInt(Digests.of(name).substring(0, 4), 16);
      while (names.putIfAbsent(number, name) != null) {
        number = (number + 1) & 0xffff;
      }
      numbers.put(name, number);
      journal.allowed(Denial.Kind.DNS, name, Map.of());
    }
    return ByteBuffer.wrap(MADE_UP.base().getAddress()).getInt() + number;
  }

  synchronized Destination destination(InetAddress address, int port) {
    String name =
        MADE_UP.contains(address)
            ? names.get((int) ByteBuffer.wrap(address.getAddress()).getChar(2))
            : null;
    return name != null
        ? Destination.of(name, port).orElseThrow()
        : new Destination(null, address, port);
  }
}
