package dev.portfire.gate;

import static dev.portfire.Fixture.json;
import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.Fixture;
import dev.portfire.OnBothDatabases;
import dev.portfire.model.Patience;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What tenants may store in the gate, and ask of it. Nothing is dialled. */
@OnBothDatabases
class PermitTest {
  @org.junit.jupiter.params.Parameter Fixture.Database kind;

  @TempDir Path home;
  private final Caller acme = new Caller("acme", "key", Set.of(Scope.GATE), null);
  private Fixture core;
  private Gate gate;

  private Gate open() throws IOException {
    return new Gate(
        new GateOptions(
            GateOptions.Ranges.ofAddresses(List.of()),
            List.of(),
            null,
            null,
            List.of(home.resolve("mounted")),
            null,
            new GateOptions.ReadableFiles(List.of(), List.of(), 1),
            Duration.ofMinutes(1),
            new Patience(1)),
        home,
        core.store,
        core.audit,
        core.tenants,
        core.clock);
  }

  @BeforeEach
  void fill() throws IOException {
    core = new Fixture(home, kind);
    core.tenant("{'name': 'acme'}");
    core.tenant("{'name': 'other'}");
    gate = open();
    gate.grants()
        .put(
            Caller.ADMIN,
            json(
                "{'tenant': 'acme', 'network': {'allow': ['*.test'], 'deny': ['bad.test'],"
                    + " 'limits': {'connections': 8}}}",
                Grant.class));
    secret(acme, "{'name': 'KEY', 'value': 'the-value', 'hosts': ['api.test']}");
    secret(acme, "{'name': 'PLAIN', 'value': 'another', 'plain': true}");
    gate.policies()
        .put(
            acme,
            json(
                "{'name': 'Web', 'network': {'allow': ['GET https://api.test/v1/*']}, 'secrets':"
                    + " ['key'], 'approval': true}",
                Policy.class));
  }

  @AfterEach
  void close() throws IOException {
    core.close();
  }

  private void secret(Caller caller, String fields) {
    gate.secrets().put(caller, json(fields, Secret.class));
  }

  private Terms permit(String tenant, String fields) {
    Gate.Wishes wishes = json(fields, Gate.Wishes.class);
    return (Terms) gate.permit(tenant, wishes, Set.of("PLAIN"), wishes);
  }

  private Map<String, String> variables() {
    try (Passage passage =
        permit("acme", "{'secrets': ['KEY']}").open(new Subject("acme", "key", "run"))) {
      return passage.variables(Map.of());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          other | {'network': {'allow': ['api.test']}}                          | forbidden network.allow[0]
          acme  | {'network': {'allow': ['api.test', 'api.test:22']}}           | forbidden network.allow[1]
          acme  | {'network': {'limits': {'connections': 9}}}                   | forbidden network.limits.connections
          acme  | {'policy': 'web', 'network': {'allow': ['api.test']}}         | forbidden network.allow[0]
          acme  | {'policy': 'web', 'network': {'limits': {'sent_bytes': 2000000000}}} | forbidden network.limits.sent_bytes
          acme  | {'policy': 'web', 'secrets': ['PLAIN']}                       | forbidden secrets
          acme  | {'policy': 'web', 'tools': ['read_file']}                     | forbidden tools
          other | {'policy': 'web'}                                             | invalid_request policy
          other | {'secrets': ['KEY']}                                          | invalid_request secrets[0]
          acme  | {'secrets': ['PLAIN']}                                        | invalid_request env
          acme  | {'approval_wait_ms': 60001}                                   | invalid_request approval_wait_ms
          acme  | {'network': {'deny': ['a.test approval']}}                    | invalid_request network.deny[0]
          """)
  void aRequestNeverWidens(String tenant, String wishes, String expected) {
    assertThat(refusal(() -> permit(tenant, wishes))).startsWith(expected + ":");
  }

  @Test
  void whatIsNotAskedForIsNotGiven() {
    for (String wishes :
        List.of(
            "{}",
            "{'network': {}}",
            "{'network': {'deny': ['a.test']}}",
            "{'policy': 'web', 'network': {'allow': []}}")) {
      assertThat(permit("acme", wishes).egress().isOpen()).as(wishes).isFalse();
    }
  }

  @Test
  void outerLayersStillHoldAndOutliveARestart() throws IOException {
    gate = open();
    Terms narrowed =
        permit("acme", "{'policy': 'WEB', 'approval': false, 'network': {'deny': ['a.test']}}");
    assertThat(
            List.of(
                narrowed.needsApproval(),
                narrowed.egress().isOpen(),
                narrowed.secrets().size(),
                narrowed.egress().limit(Bound.CONNECTIONS)))
        .containsExactly(true, true, 1, 8L);
    assertThatThrownBy(
            () ->
                permit("acme", "{'network': {'allow': ['*.test']}}").egress().checkName("bad.test"))
        .hasMessageContaining("of the tenant's grant denies it");
    gate.grants().put(Caller.ADMIN, json("{'tenant': 'acme'}", Grant.class));
    assertThat(refusal(() -> permit("acme", "{'policy': 'web'}"))).startsWith("forbidden");
  }

  @Test
  void withNoDaemonAnApprovalIsDeniedAtOnce() {
    try (Passage passage =
        permit("acme", "{'approval': true}").open(new Subject("acme", "key", "run"))) {
      assertThat(refusal(() -> passage.approveRun(() -> false)))
          .startsWith("approval_denied")
          .contains("no daemon");
    }
  }

  @Test
  void aStoredValueCannotBeRebound() {
    assertThat(variables().get("KEY"))
        .startsWith("portfire-secret-")
        .isNotEqualTo(variables().get("KEY"));
    core.sql("UPDATE gate_objects SET content = replace(content, 'api.test', 'bad.test')");
    assertThat(refusal(this::variables)).startsWith("secret_unavailable");
  }

  @Test
  void aDeletedTenantLeavesNothing() {
    core.tenants.delete(Caller.ADMIN, "acme");
    gate.forget("acme");
    assertThat(
            core.store.<Integer>read(
                database ->
                    database.select("SELECT count(*) FROM gate_objects").mapTo(int.class).one()))
        .isZero();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'value': 'hunter2'                                      | invalid_request hosts
          'value': 'hunter2', 'hosts': ['*']                      | invalid_request hosts[0]
          'value': 'hunter2', 'hosts': ['a'], 'plain': true       | invalid_request plain
          'value': 'hunter2', 'hosts': ['a'], 'header': 'Host'    | invalid_request header
          'value': 'hunter2\\r\\nHost: b', 'hosts': ['a']         | invalid_request value
          'value': 'hunter2', 'file': '/a', 'plain': true         | invalid_request value
          'file': '/etc/passwd', 'plain': true                    | forbidden
          'vault': 'secret/a#b', 'plain': true                    | forbidden
          """)
  void aWrongSecretIsRefusedWithoutItsValue(String fields, String expected) {
    assertThat(refusal(() -> secret(acme, "{'name': 'A', " + fields + "}")))
        .startsWith(expected)
        .doesNotContain("hunter2");
  }

  @Test
  void aFileSecretStaysInItsDirectories() throws IOException {
    Files.createSymbolicLink(
        Files.createDirectory(home.resolve("mounted")).resolve("link"),
        home.resolve("secrets.key"));
    for (String path : List.of("/secrets.key", "/mounted/../secrets.key", "/mounted/link")) {
      assertThat(
              refusal(
                  () ->
                      secret(
                          Caller.ADMIN,
                          "{'name': 'A', 'plain': true, 'file': '" + home + path + "'}")))
          .contains("no file under");
    }
  }

  private Tool tool(String url, String schema, String more) {
    return gate.tools()
        .put(
            acme,
            json(
                "{'name': 'a', 'url': '%s', 'input_schema': %s, 'output_schema': {}%s}"
                    .formatted(url, schema, more),
                Tool.class));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "null",
        "[]",
        "'not JSON'",
        "{'type': 'text'}",
        "{'$ref': 'http://127.0.0.1:1/schema'}",
        "{'$ref': 'classpath:application.properties'}",
        "{'$ref': '#'}",
        "{'$ref': '#/none'}",
        "{'$schema': 'http://127.0.0.1:1/dialect'}",
        "{'items': {'$id': 'http://127.0.0.1:1/'}}",
        "{'pattern': '(?=a)'}",
        "{'properties': {'a': {'$dynamicRef': '#a'}}}"
      })
  void aSchemaThatIsWrongOrCouldFetchOrLoopIsRefused(String schema) {
    assertThat(refusal(() -> tool("https://api.test", schema, "")))
        .startsWith("invalid_request input_schema");
  }

  @Test
  void schemasOfEachDraftAreUnderstood() {
    for (String schema :
        List.of(
            "{'$defs': {'a': {'pattern': '^a+$'}}, 'items': {'$ref': '#/$defs/a'}}",
            "{'$schema': 'http://json-schema.org/draft-07/schema#', 'items': [{'const': 'a'},"
                + " {'const': 'aa'}]}",
            "{'$schema': 'https://json-schema.org/draft/2019-09/schema', '$id':"
                + " 'https://api.test/a', 'items': {'enum': ['a', 'aa']}}")) {
      var contract = new Contract(tool("https://api.test", schema, "").inputSchema());
      assertThat(contract.complaint(GateJson.tree(List.of("a", "aa")), new Turns())).isEmpty();
      assertThat(contract.complaint(GateJson.tree(List.of("a", "b")), new Turns()))
          .get()
          .asString()
          .contains("1");
    }
  }

  @Test
  void aToolIsNoWayAroundTheGrantOrASecretsBinding() {
    assertThat(refusal(() -> tool("https://bad.test", "{}", ""))).startsWith("forbidden url");
    assertThat(
            refusal(
                () -> tool("https://api.test", "{}", ", 'after': {'url': 'https://api.test:22'}")))
        .startsWith("forbidden after.url");
    assertThat(
            refusal(
                () ->
                    gate.webhooks()
                        .put(acme, new Webhook.WebhookRequest(null, "https://bad.test"))))
        .startsWith("forbidden url");
    for (String url : List.of("https://other.test", "http://api.test")) {
      assertThat(refusal(() -> tool(url, "{}", ", 'secret': 'KEY'")))
          .startsWith("invalid_request secret");
    }
  }

  @Test
  void aHighCeilingRaisesNoDefault() {
    gate.grants()
        .put(
            Caller.ADMIN,
            json("{'tenant': 'acme', 'network': {'limits': {'connections': 128}}}", Grant.class));
    assertThat(permit("acme", "{'network': {}}").egress().limit(Bound.CONNECTIONS)).isEqualTo(64);
    assertThat(
            permit("acme", "{'network': {'limits': {'connections': 100}}}")
                .egress()
                .limit(Bound.CONNECTIONS))
        .isEqualTo(100);
  }

  @Test
  void whatAPermitHoldsIsBoundedAndCharged() {
    String rules =
        String.join(", ", Collections.nCopies(256, "'https://a.test/" + "a".repeat(2000) + "'"));
    assertThat(permit("acme", "{'network': {'deny': [" + rules + "]}}").weight())
        .isGreaterThan(4 << 20);
    assertThat(
            refusal(
                () ->
                    permit(
                        "acme",
                        "{'network': {'block_content': [" + "'a{999}', ".repeat(30) + "'a']}}")))
        .contains("with those before it");
    for (int count = 0; count < 5; count++) {
      secret(
          acme, "{'name': 'S" + count + "', 'plain': true, 'value': '" + "a".repeat(16_000) + "'}");
    }
    try (Passage passage =
        permit("acme", "{'secrets': ['S0', 'S1', 'S2', 'S3', 'S4']}")
            .open(new Subject("acme", "key", "run"))) {
      assertThat(refusal(() -> passage.variables(Map.of()))).contains("64 KiB together");
    }
  }

  @Test
  void aCheckOfASchemaIsBoundedAndEndsWithItsRun() {
    JsonNode numbers = GateJson.tree(Collections.nCopies(40_000, 1));
    var turns = new Turns();
    Function<String, Optional<String>> complaint =
        schema ->
            new Contract(tool("https://api.test", schema, "").inputSchema())
                .complaint(numbers, turns);
    assertThat(
            complaint.apply(
                "{'anyOf': [" + "{'items': {'type': 'string'}}, ".repeat(200) + "false]}"))
        .get()
        .asString()
        .contains("alternatives");
    assertThat(complaint.apply("{'uniqueItems': true}"))
        .get()
        .asString()
        .contains("may have 1000 items");
    assertThat(complaint.apply("{'items': {'anyOf': [{'type': 'null'}, {'minimum': 0}]}}"))
        .isEmpty();
    turns.end();
    assertThat(complaint.apply("{'items': {'minimum': 0}}"))
        .get()
        .asString()
        .contains("the run is over");
  }

  @Test
  void theHostsOwnRequestsKeepToTheGrantsApprovalsAndContentRules() {
    gate.grants()
        .put(
            Caller.ADMIN,
            json(
                "{'tenant': 'acme', 'network': {'allow': ['127.0.0.1:1', '127.0.0.1:2 approval'],"
                    + " 'block_content': ['AKIA']}}",
                Grant.class));
    Courier courier = gate.grants().of("acme").courier(new Turns(), false);
    Map.of(1, "matches the pattern", 2, "holds that URL for approval")
        .forEach(
            (port, reason) ->
                assertThatThrownBy(
                        () ->
                            courier.send(
                                Url.parse("http://127.0.0.1:" + port),
                                Map.of(),
                                GateJson.tree(List.of("AKIA")),
                                Duration.ofSeconds(9),
                                new Sockets()))
                    .hasMessageContaining(reason));
  }
}
