package dev.portfire.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Refusal;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GlobsTest {
  private static boolean matches(String glob, String path) {
    return new Globs("collect", List.of(glob)).matches(path);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ' ',
      textBlock =
          """
          * a true
          * .hidden true
          * a/b false
          ** a/b/c true
          out/** out/a/b true
          out/** outer/a false
          **/*.png a.png true
          **/*.png a/b/c.png true
          **/*.png a.pngx false
          a/**/b a/b true
          a/**/b ab false
          out out/a/b true
          out outer false
          o*/ out/a/b true
          ./a.txt aXtxt false
          ? 😀 true
          a?b a/b false
          *.{png,jpg} a.jpg true
          *.{png,jpg} a.gif false
          [a-c]x bx true
          [!a-c]x bx false
          a[!x]b a/b false
          a[1].txt a[1].txt true
          (a|b)+* (a|b)+c true
          """)
  void match(String glob, String path, boolean expected) {
    assertThat(matches(glob, path)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "out/*,false",
    "o?t,false",
    "*,false",
    "a/*,false",
    "a/b/c/*,true",
    "*/*/x,true",
    "**/x,true",
    "a,true",
    "a/b/x,true"
  })
  void whatMayMatchInADirectoryThatCannotBeRead(String glob, boolean expected) {
    assertThat(new Globs("collect", List.of(glob)).mayMatchUnder("a/b/")).isEqualTo(expected);
  }

  /** A backtracking matcher would not finish this in a lifetime. */
  @Test
  void aHostilePairEnds() {
    assertThat(matches("*a".repeat(100) + "b", "a".repeat(4000))).isFalse();
  }

  @Property(seed = "1", tries = 3000)
  void anyPatternMatchesItsOwnNameOrIsRefused(
      @ForAll
          @StringLength(min = 1, max = 8)
          @Chars({'*', '?', '[', ']', '{', '}', ',', '!', '^', '-', '\\', 'a'})
          String glob) {
    try {
      assertThat(matches(glob, glob)).isTrue();
    } catch (Refusal refusal) {
      assertThat(refusal.field()).isEqualTo("collect[0]");
    }
  }
}
