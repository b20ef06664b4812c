package dev.portfire.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Bytes;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.template.Language;
import dev.portfire.template.Template;
import dev.portfire.tenant.LimitPolicy;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlanTest {
  private static final LimitPolicy POLICY =
      new LimitPolicy(Limits.of(Limit::builtInDefault), Limits.of(Limit::builtInCeiling));
  private static final Template BASE =
      new Template("base", Path.of("k"), Path.of("i"), Path.of("r"), List.of(Language.values()));

  private static Plan plan(String json) throws IOException {
    return Plan.of(
        Json.read(
            new ByteArrayInputStream(json.replace('\'', '"').getBytes(UTF_8)), RunRequest.class),
        BASE,
        POLICY);
  }

  private static String refusal(String json) {
    Refusal refusal = Assertions.assertThrows(Refusal.class, () -> plan(json));
    return refusal.code().word() + (refusal.field() == null ? "" : " " + refusal.field());
  }

  @Test
  void theDefaults() throws IOException {
    assertThat(plan("{'code': '', 'limits': {'cpu_ms': null}, 'files': null}").limits())
        .isEqualTo(new Limits(30_000, 0, 256, 50, 50, 128, 1_048_576));
  }

  @Test
  void convertedSourceDeclaresItsNewEncoding() {
    assertThat(
            Language.PYTHON.tidy(
                Bytes.wrap(
                    "#!python\r\n# coding: latin-1\r\n'é'".getBytes(StandardCharsets.UTF_16))))
        .isEqualTo(Bytes.utf8("#!python\r\n# coding: utf-8\r\n'é'"));
  }

  @Test
  void formsThatToolsWrite() throws IOException {
    Plan plan =
        plan(
            "\uFEFF{'code': '', 'limits': {'timeout_ms': 1.5e3}, 'stdin_base64': '__4\\r"
                + "\\n"
                + "A', 'files': [{'path': './a//b', 'content': ''}]}\r\n");
    assertThat(plan.limits().timeoutMs()).isEqualTo(1500);
    assertThat(plan.stdin().array()).containsExactly(0xff, 0xfe, 0);
    assertThat(plan.program().files().getFirst().path()).isEqualTo("a/b");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                                                    | malformed_json
          []                                                    | malformed_json
          null                                                  | invalid_request request
          {'code': ''} {}                                       | malformed_json
          {'code': '', 'code': ''}                              | malformed_json
          {'code': '', 'args': ['a',]}                          | malformed_json
          {}                                                    | invalid_request code
          {'code': true}                                        | invalid_request code
          {'code': '\\ud800'}                                   | invalid_request code
          {'code': '', 'code_base64': ''}                       | invalid_request code
          {'code_base64': 'a b!'}                               | invalid_request code_base64
          {'code': '', 'command': ['a']}                        | invalid_request command
          {'command': []}                                       | invalid_request command
          {'command': 'ls'}                                     | invalid_request command
          {'code': '', 'args': ['', null]}                      | invalid_request args[1]
          {'code': '', 'args': ['\\u0000']}                     | invalid_request args[0]
          {'code': '', 'env': {'A': 1}}                         | invalid_request env.A
          {'code': '', 'env': {'A': null}}                      | invalid_request env.A
          {'code': '', 'env': {'A=': ''}}                       | invalid_request env
          {'code': '', 'stdin_open': 'true'}                    | invalid_request stdin_open
          {'code': '', 'language': 'Cobol'}                     | unknown_language language
          {'code': '', 'limits': {'timeout': 1}}                | unknown_field limits.timeout
          {'code': '', 'limits': {'timeout_ms': 0}}             | invalid_request limits.timeout_ms
          {'code': '', 'limits': {'timeout_ms': 1.5}}           | invalid_request limits.timeout_ms
          {'code': '', 'limits': {'timeout_ms': 1e999999999}}   | invalid_request limits.timeout_ms
          {'code': '', 'limits': {'processes': 4097}}           | limit_over_ceiling limits.processes
          {'code': '', 'files': [{'path': 'a', 'mode': 1}]}     | unknown_field files[0].mode
          {'code': '', 'files': [{'path': 'a'}]}                | invalid_request files[0].content
          {'code': '', 'files': [{'content': ''}]}              | invalid_request files[0].path
          {'code': '', 'collect': ['/*']}                       | invalid_request collect[0]
          {'code': '', 'collect': ['{a']}                       | invalid_request collect[0]
          """)
  void refuses(String json, String expected) {
    assertThat(refusal(json)).isEqualTo(expected);
  }

  private static String withFiles(Stream<String> paths) {
    return paths
        .map(path -> "{'path': '" + path + "', 'content': ''}")
        .collect(joining(",", "{'code': '', 'files': [", "]}"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        ".",
        "/a",
        "..",
        "a/../../b",
        "x/",
        "a\\u0000",
        "main.py",
        "./main.py/a",
        "d",
        "d/f",
        "d/f/g/h"
      })
  void refusesThePath(String path) {
    assertThat(refusal(withFiles(Stream.of("d/f", path))))
        .isEqualTo("invalid_request files[1].path");
  }

  @Test
  void everySizeHasALimit() {
    assertThat(refusal(withFiles(IntStream.range(0, 10_001).mapToObj(Integer::toString))))
        .isEqualTo("request_too_large files");
    assertThat(refusal(withFiles(IntStream.range(0, 100_000).mapToObj(Integer::toString))))
        .isEqualTo("request_too_large files");
    assertThat(refusal(withFiles(IntStream.range(0, 9000).mapToObj(i -> i + "/a/a/a/a/a/a/a"))))
        .isEqualTo("request_too_large files");
    assertThat(refusal(withFiles(Stream.of("é".repeat(128)))))
        .isEqualTo("invalid_request files[0].path");
    assertThat(refusal("{'code': '', 'args': ['" + "a".repeat(128 << 10) + "']}"))
        .isEqualTo("request_too_large args[0]");
    assertThat(refusal("{'code': '', 'args': [" + "'',".repeat(60_000) + "'']}"))
        .isEqualTo("request_too_large args");
    assertThat(refusal("{'code': '', 'metadata': {'a': '" + "a".repeat(64 << 10) + "'}}"))
        .isEqualTo("request_too_large metadata");
    assertThat(refusal("{'code': '" + "a".repeat((1 << 20) + 1) + "', 'limits': {'tmp_mib': 1}}"))
        .isEqualTo("request_too_large code");
    assertThat(refusal("{'x': " + "[".repeat(100_000)))
        .matches("(invalid_request|unknown_field) .*");
  }

  @Property(seed = "1", tries = 3000)
  void aDamagedRequestIsAPlanOrARefusal(
      @ForAll @IntRange(max = 119) int at, @ForAll byte replacement) throws IOException {
    byte[] json =
        """
        {"code":"é","args":["a"],"env":{"A":"b"},"files":[{"path":"a/b","content_base64":"AA=="}],"limits":{"tmp_mib":12},"collect":["*"]}\
        """
            .getBytes(UTF_8);
    json[at] = replacement;
    try {
      assertThat(Plan.of(Json.read(new ByteArrayInputStream(json), RunRequest.class), BASE, POLICY))
          .isNotNull();
    } catch (Refusal refusal) {
      assertThat(refusal.code().status()).isEqualTo(400);
      assertThat(refusal.getMessage()).doesNotContain("\n", "dev.portfire", "jackson");
    }
  }
}
