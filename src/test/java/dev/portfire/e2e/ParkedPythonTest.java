package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The parked interpreter against a fresh {@code python3 main.py}, in clones of the same guest. */
@Tag("vm")
class ParkedPythonTest extends SharedServer {
  static List<Named<String>> programs() throws IOException {
    String all = Files.readString(Path.of("src/test/resources/python-programs.txt"));
    List<Named<String>> programs =
        Arrays.stream(all.split("(?m)^=== ", -1))
            .skip(1)
            .map(entry -> entry.split("\n", 2))
            .map(parts -> Named.of(parts[0], parts[1]))
            .toList();
    assertThat(programs).hasSizeGreaterThanOrEqualTo(40);
    return programs;
  }

  private static Api.Request furnished(Api.Request request) {
    return request
        .with("args", List.of("one", "", "é two", "-x"))
        .with("env", Map.of("EXTRA", "a=b é", "USER", "other"))
        .with("stdin", "line 1\nline é\n")
        .limit("cpu_percent", 100)
        .collect("*.out")
        .file(
            "sibling.py", "def fail():\n    raise ValueError('from a sibling')\nNAME = __name__\n")
        .file("pkg/__init__.py", "")
        .file("pkg/inner.py", "VALUE = 7\n")
        .file("colorsys.py", "SHADOWED = True\n");
  }

  private static Api.Request fresh(String source) {
    return Api.request().with("command", List.of("python3", "main.py")).file("main.py", source);
  }

  private static List<Object> behaviour(Result result) {
    return List.of(
        result.text("status"),
        result.text("exit_code"),
        result.text("signal"),
        result.stdout(),
        result.stderr(),
        result.files());
  }

  @Tag("long")
  @ParameterizedTest
  @MethodSource("programs")
  void behavesLikeAFreshOne(String source) {
    Result fresh = api.run(furnished(fresh(source)));
    assertThat(behaviour(api.run(furnished(python(source))))).isEqualTo(behaviour(fresh));
    assertThat(fresh.stderr().contains("Error"))
        .as("only programs that say so may fail: %s", fresh)
        .isEqualTo(source.contains("# fails"));
  }

  /** Clones share a hash seed. Without this, the test above could be comparing fresh with fresh. */
  @Test
  void isReallyUsed() {
    String source = "print(hash('a'))";
    assertThat(api.output(furnished(python(source))))
        .isEqualTo(api.output(python(source)))
        .isNotEqualTo(api.output(fresh(source)));
  }

  /** The program hides that it watches, or it would be given the whole exit. */
  @Test
  void skipsItsTeardownOnlyIfNothingWaitsForIt() {
    String source =
        """
        import os, sys
        def see(frame, event, callee, leave=os._exit, write=os.write):
            if event == 'c_call' and callee is leave: write(1, b'skipped')
        getattr(sys, 'set' + 'profile')(see)
        """;
    assertThat(api.output(python(source))).isEqualTo("skipped");
    assertThat(api.output(python("import json, math, re\n" + source))).isEqualTo("skipped");
    assertThat(api.output(python("import curses\n" + source))).isEmpty();
    assertThat(api.output(python(source + "file = open('f', 'w')"))).isEmpty();
  }

  @Test
  void isPassedOverWhenStartUpWouldDiffer() {
    assertThat(api.output(python("print(__debug__)").with("env", Map.of("PYTHONOPTIMIZE", "1"))))
        .isEqualTo("False\n");
    assertThat(
            api.output(
                python("import time; print(time.timezone)")
                    .with("env", Map.of("TZ", "Asia/Tokyo"))))
        .isEqualTo("-32400\n");
    assertThat(
            api.output(
                python("print(2)")
                    .file(".local/lib/python3.13/site-packages/usercustomize.py", "print(1)")))
        .isEqualTo("1\n2\n");
  }
}
