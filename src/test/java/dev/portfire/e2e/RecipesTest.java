package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The shipped templates, each built by its first use. */
@Tag("recipes")
class RecipesTest extends SharedServer {
  @TempDir Path directory;

  /** A first use takes longer than any other call. */
  private Result run(Api.Request request) {
    return Result.of(
        Api.send(
            api.posting(request.limit("cpu_percent", 100).limit("timeout_ms", 120_000))
                .timeout(Duration.ofMinutes(20))));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          c          | true  | #include <stdio.h>~int main() { int n; scanf("%d", &n); printf("%d\\n", 6 * n); }
          cpp        | true  | #include <iostream>~int main() { int n; std::cin >> n; std::cout << 6 * n << '\\n'; }
          go         | true  | package main~import "fmt"~func main() { var n int; fmt.Scan(&n); fmt.Println(6 * n) }
          java       | true  | void main() { IO.println(6 * Integer.parseInt(IO.readln())); }
          javascript | false | console.log(6 * require('fs').readFileSync(0, 'utf8'))
          typescript | true  | import {readFileSync as r} from 'fs'~const n: number = +r(0, 'utf8'); console.log(await (6 * n))
          """)
  void theLanguageAloneIsEnough(String language, boolean compiled, String lines) {
    Api.Request request = Api.request().with("language", language).with("stdin", "7");
    Result result = run(request.with("code", "\ufeff" + lines.replace("~", "\r\n"))).exited(0);
    assertThat(result.stdout()).isEqualTo("42\n");
    assertThat(result.json().get("denied")).isEmpty();
    assertThat(result.json().hasNonNull("compile")).isEqualTo(compiled);
    assertThat(
            api.get("/v1/languages")
                .get("languages")
                .valueStream()
                .filter(each -> each.get("name").asText().equals(language))
                .findFirst()
                .orElseThrow()
                .get("version")
                .asText())
        .matches("\\d+(\\.\\d+)*");
    if (compiled) {
      Result broken = run(request.with("code", "} {")).ended("compile_failed");
      assertThat(broken.json().at("/compile/stderr").asText()).containsIgnoringCase("main.");
    }
  }

  @ParameterizedTest
  @CsvSource({"javascript", "typescript"})
  void nodeIsHeldToItsModulesAndSeededAndRunsUnderStrict(String language) {
    String code =
        """
        (async () => {
          const name = (text) => text;
          for (const deed of [() => import(name('node:fs/promises')), () => import(name('net')), () => import(name('./own.cjs')), () => eval('1')])
            try { await deed(); console.log('ok') } catch (error) { console.log(error.message.split(/[.]| disallowed/)[0]) }
          console.log(Math.random());
        })()
        """;
    Api.Request request =
        Api.python(code)
            .with("language", language)
            .file("own.cjs", "require('fs'); require('node:child_process')")
            .with("modules", List.of("fs"))
            .with("restrict_builtins", true)
            .with("deterministic", Map.of("seed", 0));
    assertThat(run(request).exited(0).stdout())
        .isEqualTo(
            """
            ok
            the module 'net' is not allowed
            the module 'child_process' is not allowed
            Code generation from strings
            0.8833108082136426
            """);
    for (String profile : List.of("default", "strict")) {
      Result result =
          run(
              Api.python("console.log(42)")
                  .with("language", language)
                  .with("profile", profile)
                  .with("env", Map.of("TZ", "UTC")));
      assertThat(result.exited(0).stdout() + result.json().get("denied")).isEqualTo("42\n[]");
      assertThat(result.stderr())
          .matches(profile.equals("strict") ? "Warning: disabling flag --expose_wasm .*\n" : "");
    }
  }

  @Test
  void aSeedFixesNumpy() {
    Api.Request request =
        Api.python("import numpy.random as r; print(r.rand(), r.default_rng().random())")
            .with("template", "data-science")
            .with("deterministic", Map.of("seed", 0));
    assertThat(run(request).exited(0).stdout())
        .startsWith("0.5488135039273248 ")
        .isEqualTo(run(request).stdout());
  }

  @ParameterizedTest
  @CsvSource({"javascript", "typescript"})
  void aParkedNodeIsLikeAFreshOneAndHasItsOwnRandomness(String language) {
    Api.Request request =
        Api.request()
            .with("language", language)
            .with("args", List.of("a b", "", "--é"))
            .with("env", Map.of("GIVEN", "x=y"))
            .with("stdin", "in")
            .file("lib.js", "module.exports = 7")
            .with(
                "code",
                """
                const fs = require('fs'), {Worker} = require('worker_threads')
                const born = fs.statSync('main.js').mtimeMs > performance.timeOrigin
                console.error([born, Math.random(), require('crypto').randomUUID()].join('\\n'))
                const {NODE_ENV, ...env} = process.env
                console.log(process.argv, process.execArgv, Object.entries(env).sort(), require('./lib'),
                  Object.keys(require.cache), require.main === module, fs.readFileSync(0, 'utf8'))
                new Worker('console.log(6 * 7)', {eval: true}).on('exit', () => process.exitCode = 3)
                """);
    List<Result> parked =
        Stream.generate(
                () ->
                    Host.eventually()
                        .atMost(Duration.ofMinutes(20))
                        .pollInterval(Duration.ofSeconds(5))
                        .until(
                            () -> run(request).exited(3), run -> run.text("start").equals("warm")))
            .limit(2)
            .toList();
    Result fresh = run(request.with("env", Map.of("GIVEN", "x=y", "NODE_ENV", ""))).exited(3);
    assertThat(fresh.stderr()).startsWith("false");
    assertThat(parked.getFirst().stderr()).startsWith("true");
    assertThat(parked.getFirst().stdout()).isEqualTo(fresh.stdout()).contains("--é", "x=y", "42");
    assertThat(parked.getFirst().stderr().lines().skip(1))
        .hasSize(2)
        .doesNotContainAnyElementsOf(parked.getLast().stderr().lines().toList());
  }

  @Test
  void theCommandLineGoesByTheExtension() throws IOException {
    Path good = Files.writeString(directory.resolve("A.C"), "int main() { return 3; }");
    assertThat(server.portfire("run " + good).status()).isEqualTo(3);
    Shell bad = server.portfire("run " + Files.writeString(good, "int main() { nothing; }"));
    assertThat(bad.status()).isEqualTo(1);
    assertThat(bad.stderr()).contains("main.c:1:14: error", "compile failed");
  }

  @Test
  void dataScienceHasItsLibrariesLoadedAndNoRandomnessInCommon() {
    Api.Request request =
        Api.python(
                """
                import sys; assert 'pandas' in sys.modules
                import matplotlib.pyplot as plt, numpy, pandas, random, requests, ssl
                print(pandas.DataFrame({'k': [1, 1], 'v': [2, 3]}).groupby('k').v.sum()[1])
                plt.plot([1, 2]); plt.savefig('plot.png')
                print(numpy.random.rand(), random.random(), ssl.RAND_bytes(8).hex(), sep='\\n')
                """)
            .with("template", "data-science")
            .collect("**");
    Result first = run(request).exited(0);
    assertThat(first.json().get("files").findValuesAsText("path"))
        .containsExactly("main.py", "plot.png");
    List<String> lines = first.stdout().lines().toList();
    assertThat(lines).hasSize(4).startsWith("5");
    assertThat(run(request).exited(0).stdout().lines().skip(1)).doesNotContainAnyElementsOf(lines);
  }

  @Test
  void aModuleHasOnlyWhatItIsGranted() throws IOException {
    Path source =
        Files.writeString(
            directory.resolve("m.c"),
            """
            #include <stdio.h>
            #include <stdlib.h>
            int main(int count, char **words) {
              for (volatile int forever = count > 2; forever;) {}
              const char *paths[] = {"data/in", "other", "data/../other", "/etc/passwd"};
              for (int i = 0; i < 4; i++) putchar(fopen(paths[i], "r") ? 'y' : 'n');
              printf(" %s %s %d %c\\n", words[1], getenv("GIVEN"), !getenv("HOME"), getchar());
              return 3;
            }
            """);
    Host.sh("clang --target=wasm32-wasi -O1 -o %s.wasm %1$s".formatted(source));
    Api.Request request =
        Api.request()
            .with("language", "wasm")
            .with("code_base64", Files.readAllBytes(Path.of(source + ".wasm")))
            .with("args", List.of("word"))
            .with("env", Map.of("GIVEN", "yes"))
            .with("stdin", "!")
            .file("data/in", "")
            .file("other", "");
    assertThat(run(request).exited(3).stdout()).isEqualTo("nnnn word yes 1 !\n");
    request.with("wasm", Map.of("directories", List.of("data"), "fuel", 1_000_000));
    assertThat(run(request).exited(3).stdout()).startsWith("ynnn");
    assertThat(run(request.with("args", List.of("a", "b"))).exited(152).stderr())
        .contains("out of fuel");
    assertThat(run(request.with("code_base64", new byte[] {0, 1})).exited(126).stderr())
        .startsWith("wasm: ");
  }
}
