package dev.portfire.e2e;

import static dev.portfire.Fixture.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
@Tag("forwarded")
class ApprovalsTest extends Gated {
  private final Api approver = api.newKey(tenant, "approve");

  private JsonNode next() {
    return approver.nextApproval();
  }

  private void decide(JsonNode approval, String verb) {
    approver.ask(
        "POST /v1/approvals/" + approval.get("id").asText() + "/" + verb, "{'reason': 'because'}");
  }

  private void registerPay() {
    put(
        "tools/pay",
        "{'url': 'http://api.test:$APP/$MARK/mirror', 'approval': true, 'input_schema': {},"
            + " 'output_schema': {}}");
  }

  @Test
  void aCallWaitsFrozenPastItsDeadlineAndAnApprovalServesOnce() throws IOException {
    registerPay();
    int seconds = Host.IS_LAB ? 30 : 5;
    String run =
        client.submit(
            allowing(
                    Api.python(
                        """
                        import os, portfire, time
                        if os.fork() == 0:
                            while True:
                                with open('beats', 'a') as beats: print(time.monotonic(), file=beats)
                                time.sleep(0.2)
                        while not os.path.exists('beats') or not os.path.getsize('beats'): time.sleep(0.1)
                        for _ in range(2):
                            try: print(portfire.call('pay', amount=5))
                            except portfire.ToolError as error: print(error)
                        time.sleep(0.5)
                        beats = [float(line) for line in open('beats')]
                        print(int(max(later - earlier for earlier, later in zip(beats, beats[1:]))))
                        """))
                .with("tools", List.of("pay"))
                .limit("timeout_ms", seconds * 1000L));
    JsonNode first = next();
    assertThat(first.get("arguments")).isEqualTo(json("{'amount': 5}"));
    String path = "POST /v1/approvals/" + first.get("id").asText() + "/approve";
    Api.problem(client.call(path, ""), 403, "forbidden");
    Api.problem(api.newKey(api.newTenant(""), "approve").call(path, ""), 404, "not_found");

    int pastTheHostsGrace = seconds + (Host.IS_LAB ? 17 : 8);
    Waits.sleep(Duration.ofSeconds(pastTheHostsGrace));
    assertThat(sites.seen(mark)).isEmpty();
    decide(first, "approve");
    JsonNode second = next();
    Api.problem(approver.call(path, ""), 409, "already_decided");
    decide(second, "reject");

    Result result = client.await(run).exited(0);
    assertThat(result.stdout())
        .startsWith("{'amount': 5}\nnot_approved: it was rejected: because\n");
    assertThat(Integer.parseInt(result.stdout().lines().toList().getLast()))
        .as("the child stood still")
        .isGreaterThanOrEqualTo(pastTheHostsGrace - 1);
    assertThat(sites.seen(mark)).hasSize(1);
    assertThat(logged(run, "approval.ended", 2))
        .extracting(
            entry ->
                entry.get("outcome").asText()
                    + " "
                    + entry.get("key_id").equals(first.get("key_id")))
        .containsExactly("approved false", "rejected false");
  }

  @Test
  void noAnswerIsNoAndTheTotalWaitIsCapped() {
    registerPay();
    Result result =
        client.run(
            program(
                    """
                    import portfire
                    for _ in range(2):
                        try: portfire.call('pay')
                        except portfire.ToolError as error: print(error.message)
                    """)
                .with("tools", List.of("pay"))
                .with("approval_wait_ms", 1000));
    assertThat(result.stdout())
        .isEqualTo("nobody approved it in time\nthis run has used up its time for waiting\n");
    assertThat(approver.get("/v1/approvals?status=expired").get("approvals")).hasSize(1);
    assertThat(sites.seen(mark)).isEmpty();
  }

  @Test
  void requestsAndConnectionsAreShownExactlyAndAnnouncedWithASignature()
      throws GeneralSecurityException {
    String key =
        put("webhook", "{'url': 'http://api.test:$APP/hook-$MARK'}").get("secret").asText();
    String run =
        client.submit(
            program(
                """
                ask('api.test', $HTTPS, '/hello')
                for _ in range(2): ask('api.test', $HTTPS, '/app/$MARK/pay?to=a', 'POST', iter([b'amount', b'=5']), {'Note': 'n'})
                print(socket.create_connection(('api.test', $COUNTER)).recv(7))
                """,
                "api.test:$HTTPS",
                "POST https://api.test:$HTTPS/app/* approval",
                "api.test:$COUNTER approval"));
    JsonNode request = next();
    assertThat(request.get("arguments").toString())
        .contains(
            fill("\"https://api.test:$HTTPS/app/$MARK/pay?to=a\""), "\"Note: n\"", "\"amount=5\"");
    decide(request, "approve");
    decide(next(), "reject");
    JsonNode connection = next();
    assertThat(connection.get("target").asText()).isEqualTo(fill("api.test:$COUNTER"));
    decide(connection, "approve");
    assertThat(client.await(run).stdout()).isEqualTo("200 200 403 b'welcome'\n");
    assertThat(sites.seen(mark + "/pay"))
        .extracting(seen -> seen.get("body").asText())
        .containsExactly("amount=5");

    JsonNode hook =
        Host.eventually()
            .until(() -> sites.seen("hook-" + mark), hooks -> hooks.size() == 3)
            .stream()
            .filter(each -> each.at("/headers/webhook-id").equals(request.get("id")))
            .findFirst()
            .orElseThrow();
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(
        new SecretKeySpec(
            Base64.getDecoder().decode(key.substring("whsec_".length())), "HmacSHA256"));
    String signed =
        hook.at("/headers/webhook-id").asText()
            + "."
            + hook.at("/headers/webhook-timestamp").asText()
            + "."
            + hook.get("body").asText();
    assertThat(hook.at("/headers/webhook-signature").asText())
        .isEqualTo("v1," + Base64.getEncoder().encodeToString(mac.doFinal(signed.getBytes(UTF_8))));
    assertThat(Api.parse(hook.get("body").asText()).at("/data/arguments"))
        .isEqualTo(request.get("arguments"));
  }

  @Test
  void aRunWaitsWithoutAVmAndNothingRunsUnlessItIsApproved() {
    grant(", 'approval': true");
    String approved =
        client.submit(
            Api.request().with("code_base64", "print(1)".getBytes(UTF_8)).with("approval", false));
    assertThat(next().at("/arguments/code").asText()).isEqualTo("print(1)");
    assertThat(List.of(client.status(approved), client.count("running")))
        .containsExactly("queued", 0);
    decide(next(), "approve");
    assertThat(client.await(approved).stdout()).isEqualTo("1\n");

    CompletableFuture<HttpResponse<String>> rejected =
        Api.sendLater(client.posting(Api.python("print(2)")));
    decide(next(), "reject");
    Api.problem(rejected.join(), 403, "approval_denied");
    assertThat(client.get("/v1/runs?status=rejected").get("runs")).hasSize(1);
  }

  @Test
  void cancellingARunWithdrawsItsQuestion() {
    registerPay();
    Api.Request paying =
        program("import portfire; portfire.call('pay')").with("tools", List.of("pay"));
    for (boolean beforeItsStart : List.of(true, false)) {
      String run = client.submit(paying.with("approval", beforeItsStart));
      String id = next().get("id").asText();
      client.ask("POST /v1/runs/" + run + "/cancel", "");
      client.await(run).ended("cancelled");
      Host.eventually()
          .until(
              () -> approver.get("/v1/approvals/" + id).get("status").asText().equals("withdrawn"));
      Api.problem(
          approver.call("POST /v1/approvals/" + id + "/approve", ""), 409, "already_decided");
    }
    assertThat(sites.seen(mark)).isEmpty();
  }
}
