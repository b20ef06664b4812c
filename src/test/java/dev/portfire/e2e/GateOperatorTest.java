package dev.portfire.e2e;

import static dev.portfire.Fixture.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URI;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The gate as an operator sets it up: by settings, and with the command. */
@Tag("long")
class GateOperatorTest extends Gated {
  @Test
  void settingsGrantEveryTenantAndLeadThroughAProxy() {
    try (Server own = Server.seeded()) {
      own.set("EGRESS_ALLOW_PRIVATE", "10.0.0.0/8, 127.0.0.0/8")
          .set("EGRESS_CA_FILE", sites.directory + "/ca.pem")
          .set("EGRESS_PROXY", fill("http://user:p%40ss@127.0.0.1:$APP"))
          .set("EGRESS_PROXY_RESOLVES", "true")
          .set("EGRESS_PROXY_BYPASS", "other.test")
          .start();
      assertThat(
              own.api.output(
                  program(
                      """
                      ask('$MARK.wild.test', $HTTPS, '/hello')
                      ask('other.test', $HTTPS, '/hello')
                      """,
                      "*.wild.test:$HTTPS terminate",
                      "other.test:$HTTPS")))
          .isEqualTo("200 200 ");
      assertThat(sites.seen("CONNECT "))
          .singleElement()
          .asString()
          .contains(
              fill("CONNECT $MARK.wild.test:$HTTPS"),
              Base64.getEncoder().encodeToString("user:p@ss".getBytes(UTF_8)));
    }
  }

  @Test
  void secretsComeFromFilesAndCredentialsAndSurviveABackup() {
    try (Server own = Server.seeded();
        Server restored = Server.seeded()) {
      String mounted = own.directory + "/mounted";
      Host.sh(
          "mkdir %1$s; printf '\\xef\\xbb\\xbffirst-value\\r\\n' >%1$s/file; echo from-systemd >%1$s/credential"
              .formatted(mounted));
      own.set("SECRETS_DIRECTORIES", mounted).variable("CREDENTIALS_DIRECTORY", mounted).start();
      own.portfire("secrets set A --plain --file " + mounted + "/file").succeeded();
      own.portfire("secrets set B --plain --credential credential").succeeded();
      Host.sh("echo stored-value | " + own.command("secrets set C --plain"));
      String reversed =
          "run --secret A --secret B --secret C -c 'import os; print(*(os.environ[name][::-1] for"
              + " name in \"ABC\"))'";
      assertThat(own.portfire(reversed).succeeded())
          .isEqualTo("eulav-tsrif dmetsys-morf eulav-derots");
      Host.sh("echo next-value >" + mounted + "/file");
      assertThat(own.portfire(reversed).succeeded()).startsWith("eulav-txen ");
      Host.sh("rm " + mounted + "/file");
      Api.problem(
          Api.send(own.api.posting(Api.python("").with("secrets", List.of("A")))),
          503,
          "secret_unavailable");

      Host.sh(own.command("backup") + " | " + restored.command("restore"));
      assertThat(
              restored
                  .start()
                  .api
                  .output(
                      Api.python("import os; print(os.environ['C'][::-1])")
                          .with("secrets", List.of("C"))))
          .isEqualTo("eulav-derots\n");
    }
  }

  private Shell as(Api who, String stdin, String arguments) {
    return Shell.run(
        Map.of("PORTFIRE_URL", who.url(), "PORTFIRE_KEY", who.key()),
        stdin,
        "bash",
        "-c",
        Shell.quote(Host.launcher()) + " " + fill(arguments));
  }

  @Test
  void theCommandDoesItAll() {
    as(
            api,
            "",
            "grants set "
                + tenant
                + " --allow '*.test:*' --allow-private 127.0.0.1 --ca-file "
                + sites.directory
                + "/ca.pem")
        .succeeded();
    as(
            client,
            "\uFEFF"
                + json(
                    "{'url': 'http://api.test:$APP/mirror', 'approval': true, 'input_schema': {},"
                        + " 'output_schema': {}}")
                + "\r\n",
            "tools set same -")
        .succeeded();
    as(client, "", "policies set web --allow api.test:$HTTP --allow other.test:$HTTP --tool same")
        .succeeded();
    assertThat(as(client, "", "policies list").succeeded()).contains("web", "same");
    assertThat(
            as(client, "{\"network\": {\"deny\": [\"a\"], \"deny\": []}}", "policies set twice -")
                .stderr())
        .contains("Duplicate field 'deny'");

    Shell narrowed =
        as(
            client,
            "",
            "run --policy web --deny other.test -l bash -c 'curl -s api.test:$HTTP/hello"
                + " other.test:$HTTP/hello'");
    assertThat(narrowed.stdout()).isEqualTo("hello\n");
    assertThat(narrowed.stderr())
        .isEqualTo("portfire: denied other.test: the rule \"other.test\" of this run denies it\n");

    Api approver = api.newKey(tenant, "approve");
    String run =
        as(
                client,
                "",
                "run --async --policy web -c 'import portfire; print(len(portfire.call(\"same\","
                    + " to=\"a\\u202eb\")))'")
            .succeeded();
    String id =
        Host.eventually()
            .until(
                () -> approver.get("/v1/approvals").at("/approvals/0/id").asText(),
                found -> !found.isEmpty());
    assertThat(as(approver, "", "approvals list").succeeded()).contains(id, run);
    assertThat(as(approver, "", "approvals get " + id).succeeded()).contains("\"a\\u202eb\"");
    as(approver, "", "approvals approve " + id).succeeded();
    assertThat(client.await(run).stdout()).isEqualTo("1\n");
  }

  @Test
  void aToolIsRegisteredOverGrpcWithItsSchemasAsText() {
    ObjectNode tool =
        Api.JSON
            .createObjectNode()
            .put("name", "a")
            .put("url", "http://api.test")
            .put("input_schema", "{\"type\":\"object\"}")
            .put("output_schema", "{}");
    String reply =
        Shell.run(
                Map.of(),
                "",
                "grpcurl",
                "-plaintext",
                "-H",
                "x-api-key: " + client.key(),
                "-d",
                tool.toString(),
                URI.create(api.url()).getAuthority(),
                "portfire.v1.Gate/PutTool")
            .succeeded();
    assertThat(Api.parse(reply).get("input_schema")).isEqualTo(tool.get("input_schema"));
    assertThat(client.get("/v1/tools/a").get("input_schema")).isEqualTo(json("{'type': 'object'}"));
  }
}
