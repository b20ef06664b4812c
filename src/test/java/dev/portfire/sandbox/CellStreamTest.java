package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CellStreamTest {
  private static final String MARK = "\036mark";

  private static String sort(String written, int piece) {
    var seen = new StringBuilder();
    var stream =
        new CellStream(
            MARK,
            new CellStream.Sink() {
              @Override
              public void text(String text) {
                seen.append(text);
              }

              @Override
              public void record(char kind, String rest) {
                seen.append('<').append(kind).append(rest).append('>');
              }
            });
    byte[] bytes = written.getBytes(UTF_8);
    for (int at = 0; at < bytes.length; at += piece) {
      stream.take(Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + piece)));
    }
    return seen.toString();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 7, 100_000})
  void recordsAndCharactersSurviveAnyCut(int piece) {
    assertThat(sort("é😀" + MARK + "B1\n\036ma\036" + MARK + "E\nrest", piece))
        .isEqualTo("é😀<B1>\036ma\036<E>rest");
    String notARecord = MARK + "x".repeat(5000) + "\n" + MARK + "\n";
    assertThat(sort(notARecord + MARK + "E\n", piece)).isEqualTo(notARecord + "<E>");
  }
}
