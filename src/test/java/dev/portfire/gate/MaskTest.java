package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class MaskTest {
  @Provide
  Arbitrary<String> texts() {
    return Arbitraries.strings().withChars("aab\n").ofMaxLength(60);
  }

  @Provide
  Arbitrary<List<String>> values() {
    return Arbitraries.strings()
        .withChars("ab")
        .ofMinLength(1)
        .ofMaxLength(5)
        .list()
        .ofMinSize(1)
        .ofMaxSize(3);
  }

  @Property(seed = "1", tries = 3000)
  void everyOccurrenceIsMaskedWhereverThePiecesEnd(
      @ForAll("texts") String text,
      @ForAll("values") List<String> values,
      @ForAll @IntRange(min = 1, max = 9) int step) {
    char[] expected = text.toCharArray();
    for (String value : values) {
      for (int at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
        Arrays.fill(expected, at, at + value.length(), '*');
      }
    }
    var mask = new Mask(values);
    byte[] data = text.getBytes(UTF_8);
    for (Mask.Flow flow : List.of(mask.forOutput(), mask.forStranger())) {
      var out = new ByteArrayOutputStream();
      for (int at = 0; at < data.length; at += step) {
        out.writeBytes(flow.pass(data, at, Math.min(step, data.length - at)));
      }
      out.writeBytes(flow.rest());
      assertThat(out.toString(UTF_8)).isEqualTo(new String(expected));
    }
  }

  @Test
  void whatAStrangerGetsEarlyDoesNotDependOnTheValue() {
    byte[] guess = "data: sk-12".getBytes(UTF_8);
    assertThat(new Mask(List.of("sk-12345")).forStranger().pass(guess, 0, guess.length))
        .isEqualTo(new Mask(List.of("whatever")).forStranger().pass(guess, 0, guess.length));
  }

  @Test
  void theUsualEncodingsAreMaskedToo() {
    assertThat(Keyring.maskOf(Stream.of("a/b+c\"")).apply("a%2Fb%2Bc%22 a\\/b+c\\\" YS9iK2Mi"))
        .matches("[* ]+");
  }
}
