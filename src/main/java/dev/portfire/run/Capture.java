package dev.portfire.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Bytes;
import dev.portfire.model.Text;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a program wrote to one stream. The channel has bounded it, and its run's monitor guards it.
 */
final class Capture {
  /** The stream in a result: as text, and also exactly when that is not the same. */
  record Rendering(String text, @Nullable Bytes exact, boolean truncated) {}

  private byte[] bytes = new byte[0];
  private int length;
  private boolean truncated;

  void append(ByteBuffer data) {
    int count = data.remaining();
    if (length + count > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(length + count, length + length / 2));
    }
    data.get(bytes, length, count);
    length += count;
  }

  void markTruncated() {
    truncated = true;
  }

  int length() {
    return length;
  }

  Bytes slice(int from, int most) {
    return Bytes.wrap(Arrays.copyOfRange(bytes, from, Math.min(length, from + most)));
  }

  /** Text that the limit cut inside a character loses that character, and stays text. */
  Rendering render() {
    Optional<String> text = Text.decode(bytes, length);
    if (text.isEmpty() && truncated) {
      text = Text.decode(bytes, startOfCutCharacter());
    }
    return text.map(valid -> new Rendering(valid, null, truncated))
        .orElseGet(
            () -> new Rendering(new String(bytes, 0, length, UTF_8), slice(0, length), truncated));
  }

  /** The decoder stops before an unfinished character when it is told that more may come. */
  private int startOfCutCharacter() {
    ByteBuffer input = ByteBuffer.wrap(bytes, 0, length);
    return UTF_8.newDecoder().decode(input, CharBuffer.allocate(length), false).isError()
        ? length
        : input.position();
  }
}
