package dev.portfire.channel;

import dev.portfire.model.Bytes;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;

/**
 * A program's try to reach the host, on a stream that the guest opened.
 *
 * @param address where a TCP connection or a UDP datagram was meant to go
 * @param query a DNS question
 */
public record Knock(Door door, InetAddress address, int port, Bytes query, ChannelStream stream) {
  private static final int FIXED_BYTES = 24;
  private static final int MAX_QUERY = 512;

  /** In the order of the agent's doors.h. */
  public enum Door {
    TCP,
    TOOLS,
    DNS,
    UDP
  }

  static Knock decode(ByteBuffer payload, ChannelStream stream) throws IOException {
    if (payload.remaining() < FIXED_BYTES || payload.remaining() > FIXED_BYTES + MAX_QUERY) {
      throw new Violation("an OPEN frame of the wrong size");
    }
    int door = payload.getInt();
    byte[] address = new byte[16];
    int port = payload.get(address).getInt();
    byte[] query = new byte[payload.remaining()];
    payload.get(query);
    if (door < 0 || door >= Door.values().length || port < 0 || port > 0xffff) {
      throw new Violation("an OPEN frame for an impossible place");
    }
    return new Knock(
        Door.values()[door], InetAddress.getByAddress(address), port, Bytes.wrap(query), stream);
  }
}
