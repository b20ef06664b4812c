package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.portfire.Fixture;
import dev.portfire.model.Text;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The matcher, by example and against a model that shares no code with it. */
class RulesTest {
  /**
   * From {@code METHOD scheme://host:port/path}, or {@code host:port} for a protocol that is not
   * read.
   */
  private static Attempt attempt(String text) {
    if (!text.contains(" ")) {
      return Attempt.connection(Url.parse("http://" + text).to(), null);
    }
    return Url.parse(text.split(" ", 2)[1]).attempt(text.split(" ", 2)[0]);
  }

  private static Egress egress(List<String> allow, List<String> deny) {
    return new Egress(List.of(Layer.ceiling("this run", new Network(allow, deny, null, null))));
  }

  private static boolean passes(Egress egress, Attempt attempt) {
    try {
      egress.check(attempt);
      return true;
    } catch (Denied denied) {
      return false;
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          api.example.com                 | GET https://API.example.com./a         | true
          api.example.com                 | api.example.com:8443                   | false
          api.example.com                 | GET https://xapi.example.com/          | false
          api.example.com                 | GET https://api.example.com.evil.test/ | false
          *.example.org:8443              | a.b.example.org:8443                   | true
          *.example.org:8443              | example.org:8443                       | false
          *.example.org:8443              | badexample.org:8443                    | false
          bücher.example                  | xn--bcher-kva.example:443              | true
          10.1.0.0/16:5432                | 10.1.255.1:5432                        | true
          10.1.0.0/16:5432                | [::ffff:10.1.0.1]:5432                 | true
          10.1.0.0/16:5432                | 10.2.0.0:5432                          | false
          [2001:db8::]/32:1-9             | [2001:db8:1::1]:9                      | true
          localhost:8080                  | 127.0.0.1:8080                         | true
          https://example.com/v1/*        | PUT https://example.com/v1/a/b         | true
          https://example.com/v1/*        | GET https://example.com/v1             | false
          https://example.com/v1/*        | GET https://example.com/V1/a           | false
          https://example.com/v1/*        | GET http://example.com:443/v1/a        | false
          https://example.com/v1/*        | example.com:443                        | false
          https://example.com/*/keys      | GET https://example.com/a/keys         | true
          https://example.com/*/keys      | GET https://example.com/a%2fb/keys     | false
          ' get, Head  HTTPS://example.com ' | HEAD https://example.com/           | true
          GET example.com                 | POST https://example.com/              | false
          """)
  void aRuleAllows(String rule, String attempt, boolean expected) {
    assertThat(passes(egress(List.of(rule), List.of()), attempt(attempt))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          example.com                     | example.com:22
          https://example.com/admin/*     | GET http://example.com/admin/a
          https://example.com/admin/*     | GET https://example.com/ADMIN
          https://example.com/admin/*     | GET https://example.com/admin%2Fa
          https://example.com/admin       | GET https://example.com/admin;x/
          https://example.com/a/*/keys    | GET https://example.com/a/b%2Fc/keys
          https://example.com/a/*/keys    | GET https://example.com/A/b%252fc/keys/
          https://example.com/admin/a     | GET https://example.com/admin;x%2fy/a
          GET https://example.com/admin   | HEAD https://example.com/%2561dmin
          """)
  void aDenyRuleErrsOnTheWideSide(String rule, String attempt) {
    assertThat(passes(egress(List.of("*:*"), List.of()), attempt(attempt))).isTrue();
    assertThat(passes(egress(List.of("*:*"), List.of(rule)), attempt(attempt))).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "a b c",
        "exa mple.com",
        "a*.example.com",
        "example.com:0",
        "example.com:65536",
        "example.com:9-1",
        "example.com/v1",
        "10.0.0.1/8",
        "10.0.0.0/33",
        "0x7f.1",
        "2130706433",
        "0177.0.0.1",
        "127.1",
        "ftp://example.com",
        "https://user@example.com",
        "https://example.com/a?b",
        "https://example.com/a/..%2fb",
        "FETCH https://example.com",
        "fe80::1%eth0",
        "a..b"
      })
  void aMalformedRuleIsRefusedByPlaceAndText(String rule) {
    assertThat(Fixture.refusal(() -> egress(List.of("example.com", rule), List.of())))
        .startsWith("invalid_request network.allow[1]: " + Text.quote(rule) + " is not valid: ");
  }

  @ParameterizedTest
  @CsvSource({
    "a.test/v1/*,a path needs http",
    "https://u:p@a.test/,a login",
    "a.test b.test,the form is",
    "a b,a rule of its own"
  })
  void theComplaintNamesTheCause(String rule, String cause) {
    assertThatThrownBy(() -> Rule.parse(rule)).hasMessageContaining(cause);
  }

  @Test
  void aPathRuleStillLetsItsHostBeDialledButNotUnderAnotherName() throws Denied {
    Egress egress = egress(List.of("*:*"), List.of("https://192.0.2.1/admin"));
    Destination address = attempt("192.0.2.1:443").to();
    egress.checkAlias(address, address);
    assertThatThrownBy(() -> egress.checkAlias(attempt("example.com:443").to(), address))
        .isInstanceOf(Denied.class);
  }

  /** A rule over a small world. */
  record Model(String method, String host, int port, String path) {
    String text() {
      return method + " https://" + host + ":" + port + path;
    }

    boolean allows(Model call) {
      List<String> labels = List.of(host.split("\\.", -1)).reversed();
      List<String> asked = List.of(call.host.split("\\.", -1)).reversed();
      int fixed = labels.size() - 1;
      boolean hostFits =
          host.startsWith("*")
              ? asked.size() > fixed && asked.subList(0, fixed).equals(labels.subList(0, fixed))
              : asked.equals(labels);
      return hostFits
          && port == call.port
          && (method.isEmpty() || method.equals(call.method))
          && (path.endsWith("*")
              ? call.path.startsWith(path.replace("*", ""))
              : path.equals(call.path));
    }
  }

  private static Arbitrary<Model> models(boolean wild) {
    return Combinators.combine(
            wild ? Arbitraries.of("", "", "GET", "PUT") : Arbitraries.of("GET", "PUT"),
            wild
                ? Arbitraries.of("*", "*.a", "*.b.a", "a", "b.a")
                : Arbitraries.of("a", "ba", "b.a", "ab.a", "c.b.a"),
            Arbitraries.of(443, 443, 443, 8443),
            wild
                ? Arbitraries.of("/*", "/x*", "/x/*", "/x/y")
                : Arbitraries.of("/", "/x", "/xy", "/x/y", "/x/y/z"))
        .as(Model::new);
  }

  @Provide
  Arbitrary<List<Model>> rules() {
    return models(true).list().ofMaxSize(6);
  }

  @Provide
  Arbitrary<Model> calls() {
    return models(false);
  }

  private static List<String> texts(List<Model> rules) {
    return rules.stream().map(Model::text).toList();
  }

  @Property(seed = "1", tries = 2000)
  void itAgreesWithTheModelAndDenialsWin(
      @ForAll("rules") List<Model> allow,
      @ForAll("rules") List<Model> deny,
      @ForAll("calls") Model call) {
    boolean allowed = allow.stream().anyMatch(rule -> rule.allows(call));
    assertThat(passes(egress(texts(allow), List.of()), attempt(call.text()))).isEqualTo(allowed);
    if (!allowed || deny.stream().anyMatch(rule -> rule.allows(call))) {
      assertThat(passes(egress(texts(allow), texts(deny)), attempt(call.text()))).isFalse();
    }
  }

  @Property(seed = "1", tries = 2000)
  void aRuleCoversItselfAndNothingWider(
      @ForAll("rules") List<Model> rules, @ForAll("calls") Model call) {
    for (Model outer : rules) {
      assertThat(Rule.parse(outer.text()).covers(Rule.parse(outer.text()))).isTrue();
      assertThat(rules)
          .filteredOn(inner -> inner.allows(call) && !outer.allows(call))
          .noneMatch(inner -> Rule.parse(outer.text()).covers(Rule.parse(inner.text())));
    }
  }

  @Provide
  Arbitrary<String> scraps() {
    return Arbitraries.of(
            "/",
            "/",
            ".",
            "..",
            "%2e",
            "%2F",
            "%25",
            "%",
            "a",
            "B",
            ";",
            "\\",
            "*",
            ":",
            "[",
            "]",
            " ",
            "1",
            "https://",
            "é",
            ",",
            "-")
        .list()
        .ofMaxSize(12)
        .map(parts -> String.join("", parts));
  }

  @Property(seed = "1", tries = 5000)
  void anyTextIsARuleOrMalformed(@ForAll("scraps") String text) {
    Throwable failure = catchThrowable(() -> Rule.parse(text));
    assertThat(failure == null || failure instanceof Malformed).as("%s", failure).isTrue();
  }

  @Property(seed = "1", tries = 5000)
  void aNormalPathIsLeftAloneByUsAndByAnotherReader(@ForAll("scraps") String text) {
    String normal;
    try {
      normal = UrlPaths.normalise("/" + text);
    } catch (Malformed refused) {
      return;
    }
    assertThat(UrlPaths.normalise(normal)).isEqualTo(normal);
    String decoded = URLDecoder.decode(normal, ISO_8859_1).replaceAll("/+", "/");
    assertThat(Path.of(URLEncoder.encode(decoded, UTF_8).replace("%2F", "/")))
        .satisfies(path -> assertThat(path.normalize().toString()).isEqualTo(path.toString()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"(a+)\\1", "(?=a)", "((a{100}){100}){100}", "", "("})
  void aPatternThatIsNotLinearOrNotSmallIsRefused(String pattern) {
    assertThat(Fixture.refusal(() -> Patterns.compileAll("block", List.of(pattern))))
        .startsWith("invalid_request block[0]");
  }

  @ParameterizedTest
  @CsvSource({
    "POST https://bank.test/pay approval,192.0.2.1:443,bank.test:443",
    "192.0.2.0/24:5432 approval,db.test:5432,192.0.2.1:5432"
  })
  void anApprovalIsNotSkippedBySpellingTheHostAnotherWay(String rule, String to, String alias) {
    assertThatThrownBy(
            () ->
                egress(List.of("*:*", rule), List.of())
                    .checkAlias(attempt(to).to(), attempt(alias).to()))
        .hasMessageContaining("holds it for approval");
  }

  @Provide
  Arbitrary<String> paths() {
    return Arbitraries.strings()
        .withChars("aab/**")
        .ofMaxLength(8)
        .map(text -> ("/" + text).replaceAll("/+", "/"));
  }

  @Property(seed = "1", tries = 10_000)
  void starsMatchAsARegularExpressionWould(
      @ForAll("paths") String pattern, @ForAll("paths") String other) {
    String path = other.replace('*', 'a');
    String regex = pattern.replaceAll("\\*+$", "#").replace("*", "[^/]*").replace("#", ".*");
    assertThat(Rule.parse("https://a" + pattern).allows(attempt("GET https://a" + path)))
        .isEqualTo(path.matches(regex));
  }
}
