package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Ids;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
class SandboxGateTest extends Sandboxed {
  private static final String OPEN = "'network': {'allow': ['api.test:$HTTP']}";

  private boolean reaches(Box box, String host) {
    return box.exec(fill("curl -sf http://" + host + ":$HTTP/hello"), "")
        .text("exit_code")
        .equals("0");
  }

  @Test
  void itsRulesHoldAndCanBeChanged() {
    assertThat(reaches(box(""), "api.test")).isFalse();
    Box box = box(OPEN);
    assertThat(List.of(reaches(box, "api.test"), reaches(box, "other.test")))
        .containsExactly(true, false);
    assertThat(box.info().get("denied").findValuesAsText("target")).containsExactly("other.test");

    box.ask("POST", fill("'network': {'allow': ['*.test:$HTTP'], 'deny': ['unnamed.test:*']}"));
    assertThat(reaches(box.forkIfAble(), "other.test")).isTrue();
  }

  @Test
  @Tag("vm-only")
  void itsRulesAreJudgedAnewAtAResume() {
    Box box = box("'network': {'allow': ['*.test:$HTTP']}");
    box.pause();
    api.ask(
        "PUT /v1/grants/" + tenant,
        fill("{'network': {'allow': ['other.test:$HTTP']}, 'allow_private': ['127.0.0.1']}"));
    box.resume();
    assertThat(List.of(reaches(box, "api.test"), reaches(box, "other.test")))
        .containsExactly(false, true);
    Api.problem(box.call("POST", fill(OPEN)), 403, "forbidden");
  }

  @Test
  void aSecretIsAddedByTheHostAndAPlainOneIsMasked() {
    String value = "sk-" + Ids.next();
    put("secrets/KEY", "{'value': '" + value + "', 'hosts': ['api.test']}");
    put("secrets/PLAIN", "{'value': 'plain-" + value + "', 'plain': true}");
    Box box = box("'secrets': ['KEY', 'PLAIN'], 'network': {'allow': ['api.test:$HTTPS']}");
    box.sh("echo $KEY >placeholder; echo $PLAIN >plain");
    box.pauseIfAble();
    box.resume();
    assertThat(
            box.sh(
                    fill(
                        "curl -sS https://api.test:$HTTPS/app/$MARK -H \"Authorization:"
                            + " $(<placeholder)\"; cat plain"))
                + box.read("plain"))
        .contains("*".repeat(value.length()))
        .doesNotContain(value);
    assertThat(sites.seen(mark).getFirst().at("/headers/authorization").asText()).isEqualTo(value);
  }

  @Test
  void eachProcessAndEachToolCallWaitsForItsApproval() {
    put(
        "tools/pay",
        "{'url': 'http://api.test:$APP/$MARK/mirror', 'approval': true, 'input_schema': {},"
            + " 'output_schema': {}}");
    Box box = box("'approval': true, 'tools': ['pay']");
    var rejected = Api.sendLater(box.starting("touch rejected", ""));
    assertThat(decide("reject")).contains("touch rejected");
    Api.problem(rejected.join(), 403, "approval_denied");

    var paying =
        Api.sendLater(
            box.starting(
                "ls; " + Box.python("import portfire; print(portfire.call('pay', amount=5))"), ""));
    decide("approve");
    assertThat(decide("approve")).isEqualTo("{\"amount\":5}");
    assertThat(Result.of(paying.join()).exited(0).stdout()).isEqualTo("{'amount': 5}\n");
  }

  /** Returns the arguments that were on show. */
  private String decide(String verb) {
    JsonNode question =
        Host.eventually()
            .until(() -> client.get("/v1/approvals").get("approvals"), list -> !list.isEmpty())
            .get(0);
    api.ask("POST /v1/approvals/" + question.get("id").asText() + "/" + verb, "");
    return question.get("arguments").toString();
  }
}
