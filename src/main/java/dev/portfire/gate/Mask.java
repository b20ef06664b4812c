package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Overwrites secret values with as many stars, in time that is linear in the data. */
public final class Mask {
  public static final Mask NONE = new Mask(List.of());

  /** A value, with Knuth, Morris and Pratt's table for it. */
  private static final class Word {
    final String text;
    final byte[] bytes;
    final int[] borders;

    Word(String text) {
      this.text = text;
      bytes = text.getBytes(UTF_8);
      borders = new int[bytes.length + 1];
      for (int at = 1; at < bytes.length; at++) {
        borders[at + 1] = step(borders[at], bytes[at]);
      }
    }

    int step(int matched, byte next) {
      int length = matched;
      while (length > 0 && (length == bytes.length || bytes[length] != next)) {
        length = borders[length];
      }
      return bytes[length] == next ? length + 1 : 0;
    }
  }

  private final Word[] words;

  Mask(List<String> values) {
    this(values.stream().filter(value -> !value.isEmpty()).distinct().map(Word::new));
  }

  private Mask(Stream<Word> words) {
    this.words = words.toArray(Word[]::new);
  }

  public boolean isEmpty() {
    return words.length == 0;
  }

  /** It shares their tables. */
  Mask and(Mask other) {
    return new Mask(Stream.concat(Stream.of(words), Stream.of(other.words)));
  }

  public byte[] apply(byte[] data) {
    return isEmpty() ? data : atOnce().pass(data, 0, data.length);
  }

  public String apply(String text) {
    return isEmpty() ? text : new String(apply(text.getBytes(UTF_8)), UTF_8);
  }

  /** Host names are put in lower case on their way here. */
  String applyAnyCase(String text) {
    String masked = apply(text);
    for (Word word : words) {
      masked = masked.replace(word.text.toLowerCase(Locale.ROOT), "*".repeat(word.text.length()));
    }
    return masked;
  }

  /** Holds nothing back, so of a value that is split only the last piece is masked. */
  Flow atOnce() {
    return new Flow(_ -> 0);
  }

  /** For a program's own output. It holds back only what has begun like a value. */
  public Flow forOutput() {
    return new Flow(flow -> Arrays.stream(flow.matched).max().orElse(0));
  }

  /**
   * For a reader who must not learn the values, which are printable ASCII. What is held back does
   * not depend on them, or its timing would confirm guesses one byte at a time.
   */
  Flow forStranger() {
    int most = Arrays.stream(words).mapToInt(word -> word.bytes.length - 1).max().orElse(0);
    return new Flow(
        flow -> {
          byte[] data = flow.held;
          int count = 0;
          while (count < Math.min(most, data.length) && data[data.length - 1 - count] >= ' ') {
            count++;
          }
          return count;
        });
  }

  /** Masks a stream, wherever its pieces end. */
  public final class Flow {
    private final java.util.function.ToIntFunction<Flow> toHold;
    private final int[] matched = new int[words.length];
    private byte[] held = new byte[0];

    private Flow(java.util.function.ToIntFunction<Flow> toHold) {
      this.toHold = toHold;
    }

    /** What can be passed on now. */
    public byte[] pass(byte[] data, int offset, int length) {
      int before = held.length;
      byte[] all = Arrays.copyOf(held, before + length);
      System.arraycopy(data, offset, all, before, length);
      for (int word = 0; word < words.length; word++) {
        int state = matched[word];
        int starred = 0;
        for (int at = 0; at < length; at++) {
          if (at % Wire.PIECE == 4096) {
            Turns.giveWay();
          }
          state = words[word].step(state, data[offset + at]);
          if (state == words[word].bytes.length) {
            int end = before + at + 1;
            Arrays.fill(all, Math.max(starred, end - state), end, (byte) '*');
            starred = end;
          }
        }
        matched[word] = state;
      }
      held = all;
      int ready = Math.max(0, all.length - toHold.applyAsInt(this));
      held = Arrays.copyOfRange(all, ready, all.length);
      return ready == all.length ? all : Arrays.copyOf(all, ready);
    }

    /** What was held back. */
    public byte[] rest() {
      byte[] rest = held;
      held = new byte[0];
      return rest;
    }
  }
}
