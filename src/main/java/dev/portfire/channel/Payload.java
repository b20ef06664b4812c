package dev.portfire.channel;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.profile.Guard;
import dev.portfire.profile.PathRules;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;

/** Builds what the agent reads: big-endian numbers, and strings that end in NUL. */
final class Payload {
  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

  Payload u32(long value) {
    return raw(ByteBuffer.allocate(4).putInt(Math.toIntExact(value)).array());
  }

  Payload u64(long value) {
    return raw(ByteBuffer.allocate(8).putLong(value).array());
  }

  Payload raw(byte[] value) {
    bytes.writeBytes(value);
    return this;
  }

  Payload string(byte[] value) {
    for (byte each : value) {
      if (each == 0) {
        throw new IllegalArgumentException("a string for the guest contains NUL");
      }
    }
    return raw(value).raw(new byte[1]);
  }

  Payload string(String value) {
    return string(value.getBytes(UTF_8));
  }

  Payload strings(List<String> values) {
    u32(values.size());
    values.forEach(this::string);
    return this;
  }

  /** It takes the rest of the payload. */
  Payload guard(Guard guard) {
    u32(guard.fixedAddresses() ? 1 : 0).u32(guard.paths().size());
    for (PathRules.Layer layer : guard.paths()) {
      u32(layer.handled()).u32(layer.openings().size());
      layer.openings().forEach(opening -> u32(opening.rights()).string(opening.path()));
    }
    return raw(guard.filter().array());
  }

  byte[] toArray() {
    return bytes.toByteArray();
  }
}
