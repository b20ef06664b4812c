package dev.portfire.channel;

import dev.portfire.model.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;

/**
 * What a guest's programs have done since the last sample.
 *
 * @param hasMore whether some of it had no room
 * @param cpu in all, of the sandbox or of the process that runs. Zero if there is none
 */
public record Sample(
    List<Sample.Sighting> sightings, boolean hasMore, Duration cpu, long memoryBytes) {
  private static final int HEADER_BYTES = 28;
  private static final int MAX_TEXT = 384;
  private static final long MAX_COUNT = 1L << 40;

  /** In the order of the agent's probes.h and observe.c. */
  public enum Kind {
    CONNECTION,
    REFUSED_PATH,
    PROGRAM,
    FAILURE,
    OPENED,
    COUNTED,
    BLOCKED
  }

  /** Something that happened so many times, first at that moment of the guest's own clock. */
  public record Sighting(Kind kind, int detail, long count, long firstNanos, Bytes text) {}

  /** Waits for it. */
  public static Sample of(ChannelStream stream) throws IOException {
    try {
      return read(stream);
    } catch (Violation e) {
      throw stream.channel().fail(e);
    }
  }

  private static Sample read(ChannelStream stream) throws IOException {
    ByteBuffer data = stream.read();
    if (data != null && stream.read() != null) {
      throw new Violation("a sample of several frames");
    }
    ByteBuffer result = stream.result(20);
    return new Sample(
        data == null ? List.of() : sightings(data),
        result.getInt() != 0,
        Duration.of(Math.clamp(result.getLong(), 0, 1L << 52), ChronoUnit.MICROS),
        Math.clamp(result.getLong(), 0, 1L << 52));
  }

  static List<Sighting> sightings(ByteBuffer data) throws Violation {
    List<Sighting> sightings = new ArrayList<>();
    Kind[] kinds = Kind.values();
    while (data.remaining() >= HEADER_BYTES) {
      int kind = data.getInt();
      int detail = data.getInt();
      long count = data.getLong();
      long first = data.getLong();
      int length = data.getInt();
      if (kind < 0
          || kind >= kinds.length
          || count < 0
          || count > MAX_COUNT
          || length < 0
          || length > Math.min(MAX_TEXT, data.remaining())) {
        throw new Violation("an impossible sample");
      }
      byte[] text = new byte[length];
      data.get(text);
      sightings.add(new Sighting(kinds[kind], detail, count, first, Bytes.wrap(text)));
    }
    return sightings;
  }
}
