package dev.portfire.build;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.image.Attributes;
import dev.portfire.image.Budget;
import dev.portfire.image.Content;
import dev.portfire.image.Node;
import dev.portfire.image.Tree;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DockerfileTest {
  private static final String CLEAN =
      """
      FROM base AS one
      RUN a && \\
        b
      COPY --chown=1:2 <<-"END" /x
      \t# kept
      \tEND
      CMD ["a", "b"]
      """;

  private static List<String> read(String text) {
    return new Dockerfile(text)
        .instructions().stream()
            .map(
                each ->
                    each
                        + " "
                        + each.heredocs().stream().map(Instruction.Heredoc::content).toList())
            .toList();
  }

  @Test
  void oneSavedAnyWayReadsTheSame() {
    assertThat(read(CLEAN))
        .containsExactly(
            "FROM base AS one []",
            "RUN a && b []",
            "COPY --chown=1:2 <<-\"END\" /x [# kept\n]",
            "CMD [\"a\", \"b\"] []");
    assertThat(
            List.of(
                "\ufeff" + CLEAN.replace("\n", "\r\n"),
                CLEAN.replace("RUN", "run").replace("COPY --chown", "  Copy\t--CHOWN").strip(),
                CLEAN.replace("\tEND", "\tEND  "),
                "\n\n# a comment\n" + CLEAN.replace("\\\n", "\\  \n  # inside\n\n"),
                "# syntax=docker/dockerfile:1\n# Escape = `\n" + CLEAN.replace('\\', '`')))
        .allSatisfy(variant -> assertThat(read(variant)).isEqualTo(read(CLEAN)));
  }

  @Test
  void onlyAMarkerOfItsOwnBeginsAHereDocument() {
    assertThat(read("RUN echo '<<A' $(( (1+2) << 2 )) <<<b && cat << C\nbody\nC"))
        .singleElement()
        .asString()
        .endsWith("[body\n]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          FROM a;;ONBUILD RUN x          | line 3: "ONBUILD" is not one of
          FROM a;RUN a\\; b;RUNN c        | line 4: "RUNN" is not one of
          FROM a;RUN --mount=type=cache x | line 2: RUN --mount is not supported
          FROM a;RUN --network=host x    | line 2: RUN needs a command, and its --network
          FROM a;COPY x                  | line 2: COPY needs a source and a destination
          FROM a;ENV A                   | line 2: ENV needs NAME=VALUE
          FROM a;SHELL bash -c           | line 2: SHELL needs a JSON list
          FROM a;WORKDIR                 | line 2: WORKDIR needs an argument
          FROM a;RUN <<E;x               | line 2: no line "E" ends the here-document
          FROM a AS b;FROM c as B        | line 2: FROM has the name of an earlier stage
          FROM a b                       | line 1: FROM needs an image
          RUN x;FROM a                   | line 1: RUN comes before any FROM
          ARG A=${B#x};FROM a            | line 1: ARG has a substitution
          ARG A="x;FROM a                | line 1: ARG lacks a closing "
          ARG A=${B:?say it};FROM a      | line 1: ARG needs "B": say it
          FROM a;ENV A=${B%%.*}          | line 2: ENV has a substitution
          FROM a;COPY --chmod=x+ a b     | line 2: COPY --chmod must be like
          ;ARG A                         | has no FROM
          """)
  void aFaultIsRefusedWithItsLine(String lines, String complaint) {
    assertThatThrownBy(() -> new Stages(lines.replace(';', '\n'), Map.of(), ""))
        .isInstanceOf(Refusal.class)
        .hasMessageStartingWith("dockerfile: " + complaint);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "644|750|750",
        "644|+x|755",
        "666|u+x,go-w|744",
        "640|a=rX|444",
        "4740|go=rX|4755",
        "755|ug+s,+t|7755",
        "6755|u=rw|2655"
      })
  void aModeChangesAsWithChmod(String before, String change, String after) {
    Instruction any = new Dockerfile("FROM a").instructions().getFirst();
    Attributes file = Attributes.plain(Attributes.FILE | Integer.parseInt(before, 8));
    assertThat(Integer.toOctalString(Modes.parse(any, change).apply(file).permissions()))
        .isEqualTo(after);
  }

  @Test
  void quotesAndBracesNest() {
    assertThat(Words.split("X=\"${A:-\"a b\"}\" ${A:-${B} c} \"it's\" '${' d", '\\'))
        .containsExactly("X=\"${A:-\"a b\"}\"", "${A:-${B} c}", "\"it's\"", "'${'", "d");
  }

  @Test
  void theClosestLoginFits() throws IOException {
    ImageName image = ImageName.parse("team/app");
    assertThat(
            Stream.of(
                    "docker.io/team/app",
                    "docker.io/team/",
                    "https://index.docker.io/v1/",
                    "docker.io/tea",
                    "other.test")
                .map(image::fit))
        .containsExactly(9, 5, 0, -1, -1);
  }

  @Test
  void aStepReservesTheHeapForAllOfItsTrees(@TempDir Path directory) throws IOException {
    LongFunction<Closeable> full =
        _ -> {
          throw new Refusal(ErrorCode.NO_ROOM, "full");
        };
    try (var work = new Work(directory, 1, () -> {}, full, _ -> {})) {
      work.weigh(Tree.MAX_MIB << 20);
      assertThatThrownBy(() -> new Tree(work).makeDirectory("a")).hasMessageContaining("no room");
      work.forgetTrees();
      assertThat(new Tree(work).makeDirectory("a").isDirectory()).isTrue();
    }
  }

  @Test
  void variablesCannotGrowWithoutEnd() {
    assertThatThrownBy(() -> new Stages("ARG A=xx\n" + "ARG A=$A$A$A$A\n".repeat(40), Map.of(), ""))
        .hasMessageContaining("too long");
  }

  @Test
  void anyTextIsADockerfileOrARefusal() {
    List<String> pieces =
        List.of(
            "\nFROM a",
            "\nARG ",
            "\nRUN ",
            "\nENV ",
            "\nCOPY ",
            "<<",
            "E",
            "\nE",
            "\\",
            "\"",
            "'",
            "${",
            "}",
            ":-",
            "=",
            "[",
            "]",
            " ",
            "--from");
    var random = new Random(1);
    int accepted = 0;
    for (int round = 0; round < 20_000; round++) {
      var text = new StringBuilder();
      random.ints(8, 0, pieces.size()).forEach(index -> text.append(pieces.get(index)));
      try {
        var _ = new Stages("ARG A=" + text + "\nFROM a", Map.of(), "");
        accepted++;
      } catch (Refusal refusal) {
        assertThat(refusal.field()).isEqualTo("dockerfile");
      }
    }
    assertThat(accepted).isPositive();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          $A/${A}_$NONE.                | a b/a b_.
          '$A' "$A" \\$A "\\$A\\n"       | $A a b $A $A\\n
          ${E:-x} ${E-x}. ${NONE-${A}}  | x . a b
          ${A:+y} ${E:+y}. ${E+y}       | y . y
          5$ "it's"                     | 5$ it's
          """)
  void wordsExpand(String word, String expected) {
    Instruction any = new Dockerfile("FROM a").instructions().getFirst();
    assertThat(new Words(any, '\\', Map.of("A", "a b", "E", "")).expand(word)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          *.md;!README.md   | a.md             | README.md docs/a.md
          **/*.pyc          | a.pyc x/y/a.pyc  | a.py
          /build/ ;./tmp?   | build/x tmp1     | src/build tmp
          *;!src;src/secret | a src/secret/k   | src src/a
          [a-c]\\[;#b        | b[               | d[ #b b
          """)
  void aDockerignoreHides(String lines, String hidden, String kept) throws IOException {
    var ignores = new Ignores(lines.replace(";", "\r\n\r\n"));
    for (String path : (hidden + " " + kept).split(" ", -1)) {
      assertThat(ignores.hides(path)).as(path).isEqualTo(List.of(hidden.split(" ")).contains(path));
    }
  }

  @Test
  void matchingIsBoundedAndCanBeStopped() throws IOException {
    var tree = new Tree(_ -> {});
    for (int i = 0; i < 20_000; i++) {
      tree.makeDirectory("n".repeat(250).concat("/").repeat(4) + i);
    }
    assertThat(Copying.find(tree, "*/*/*/*/1/" + "x".repeat(100_000), _ -> {})).isEmpty();
    assertThatThrownBy(() -> Copying.find(tree, "*/*/*/*/*", _ -> {}))
        .hasMessageContaining("16 MiB");
    tree.put(
        Ignores.FILE,
        new Node(Attributes.plain(Attributes.FILE), Content.of(new byte[] {'a'}), ""));
    Budget stopped =
        _ -> {
          throw new IOException("stopped");
        };
    assertThatThrownBy(() -> Ignores.prune(tree, stopped)).hasMessage("stopped");
    assertThatThrownBy(() -> Copying.find(tree, "*", stopped)).hasMessage("stopped");
    assertThatThrownBy(() -> tree.makeDirectory("n".repeat(250).concat("/").repeat(17)))
        .hasMessageContaining("over 4095 bytes");
  }

  @Test
  void aDockerfileAndItsVariablesHaveASize() {
    assertThatThrownBy(() -> new Dockerfile("#\n".repeat(600_000))).hasMessageContaining("1 MiB");
    assertThatThrownBy(
            () ->
                new Stages(
                    "ARG"
                        + IntStream.range(0, 6)
                            .mapToObj(each -> " " + "A".repeat(100_000) + each + "=")
                            .collect(joining())
                        + "\nFROM a",
                    Map.of(),
                    ""))
        .hasMessageContaining("512 KiB");
  }

  @ParameterizedTest
  @CsvSource({
    "python, docker.io/library/python:latest",
    "python:3, docker.io/library/python:3",
    "docker://index.docker.io/team/app:v1.2, docker.io/team/app:v1.2",
    "GHCR.io/a/b/c, ghcr.io/a/b/c:latest",
    "localhost/a, localhost/a:latest",
    "http://registry:5000/a:b, registry:5000/a:b",
    "[::1]:5000/a, [::1]:5000/a:latest"
  })
  void anImageIsNamedAsInDocker(String given, String whole) throws IOException {
    assertThat(ImageName.parse(given)).hasToString(whole);
    assertThatThrownBy(() -> ImageName.parse(given + "/../x")).isInstanceOf(IOException.class);
  }
}
