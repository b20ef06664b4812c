package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.TestPostgres;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Secrets from AWS Secrets Manager, as moto serves that. */
@Tag("fleet")
class AwsSecretsTest {
  private final int port = TestPostgres.freePort();

  private JsonNode aws(String action, Map<String, String> fields) {
    HttpResponse<String> reply =
        Api.send(
            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port))
                .header("X-Amz-Target", "secretsmanager." + action)
                .header("Content-Type", "application/x-amz-json-1.1")
                .header(
                    "Authorization",
                    "AWS4-HMAC-SHA256 Credential=a/20300101/eu-west-1/secretsmanager/aws4_request,"
                        + " SignedHeaders=host, Signature=0")
                .POST(BodyPublishers.ofString(Api.JSON.valueToTree(fields).toString())));
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    return Api.parse(reply.body());
  }

  @Test
  void aValueIsReadAnewForEachRunAndStoredNowhere() {
    String moto =
        Host.sh(
            "PYTHONPATH=$TEST_MOTO setsid python3 -m moto.server -H 127.0.0.1 -p "
                + port
                + " &>/dev/null </dev/null & echo $!");
    try (var server = new Server(Server.Rights.ROOT_HELPER, "home")) {
      Api api =
          server
              .set("AWS_REGION", "eu-west-1")
              .set("AWS_SECRETS_ENDPOINT", "http://127.0.0.1:" + port)
              .variable("AWS_ACCESS_KEY_ID", "test")
              .variable("AWS_SECRET_ACCESS_KEY", "test")
              .start()
              .api;
      Host.eventually()
          .ignoreExceptions()
          .until(() -> aws("ListSecrets", Map.of()).has("SecretList"));
      String arn =
          aws("CreateSecret", Map.of("Name", "prod/whole", "SecretString", "first-value\n"))
              .get("ARN")
              .asText();
      aws(
          "CreateSecret",
          Map.of("Name", "prod/pairs", "SecretString", "{\"token\": \"in-a-field\", \"port\": 5}"));
      aws("CreateSecret", Map.of("Name", "binary", "SecretBinary", "AAECAw=="));
      api.ask("PUT /v1/secrets/WHOLE", "{'aws': '" + arn + "', 'plain': true}");
      assertThat(server.portfire("secrets set FIELD --plain --aws 'prod/pairs#token'").succeeded())
          .contains("prod/pairs#token");
      Api.Request run =
          Api.bash("echo $WHOLE $FIELD | tr a-z A-Z").with("secrets", List.of("WHOLE", "FIELD"));
      assertThat(api.output(run)).isEqualTo("FIRST-VALUE IN-A-FIELD\n");
      aws("PutSecretValue", Map.of("SecretId", arn, "SecretString", "second-value"));
      assertThat(api.output(run)).isEqualTo("SECOND-VALUE IN-A-FIELD\n");

      Map.of(
              "none",
              "ResourceNotFound",
              "binary",
              "is binary",
              "prod/pairs#port",
              "no text in that field",
              "prod/whole#a",
              "is not JSON",
              "a b",
              "must be a name")
          .forEach(
              (reference, complaint) ->
                  assertThat(
                          Api.problem(
                                  api.call(
                                      "PUT /v1/secrets/BAD",
                                      "{'aws': '" + reference + "', 'plain': true}"),
                                  400,
                                  "invalid_request")
                              .toString())
                      .contains(complaint)
                      .doesNotContain("-value", "in-a-field"));
      Api.problem(
          api.newKey("default", "gate")
              .call("PUT /v1/secrets/MINE", "{'aws': 'prod/whole', 'plain': true}"),
          403,
          "forbidden");
      Host.sh("kill -KILL " + moto);
      Api.problem(Api.send(api.posting(run)), 503, "secret_unavailable");
      assertThat(
              Host.attempt("grep -rlE 'first-value|second-value|in-a-field' " + server.directory)
                  .stdout())
          .isEmpty();
    } finally {
      Host.sh("kill -KILL " + moto + " || true");
    }
  }
}
