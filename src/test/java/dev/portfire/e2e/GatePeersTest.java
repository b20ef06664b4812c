package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The gate with other makers' programs that are too large for every day. */
@Tag("long")
class GatePeersTest extends Gated {
  @Test
  void aSecretIsReadFromVaultForEachRun() {
    String address = fill("127.0.0.1:$POSTGRES");
    String vault =
        "env HOME=%s VAULT_ADDR=http://%s VAULT_TOKEN=root-token vault "
            .formatted(sites.directory, address);
    String pid =
        Host.sh(
            vault
                + "server -dev -dev-root-token-id=root-token -dev-listen-address="
                + address
                + " >/dev/null 2>&1 </dev/null & echo $!");
    try (Server own = Server.seeded()) {
      Host.eventually()
          .until(
              () -> Host.attempt(vault + "kv put secret/team/api key=first-value").status() == 0);
      own.set("VAULT_ADDRESS", "http://" + address)
          .set("VAULT_TOKEN", "root-token")
          .set("EGRESS_ALLOW_PRIVATE", "127.0.0.1")
          .set("EGRESS_CA_FILE", sites.directory + "/ca.pem")
          .start();
      assertThat(
              own.portfire("secrets set KEY --host api.test --vault secret/team/none#key").stderr())
          .contains("Vault: it answered 404");
      own.portfire("secrets set KEY --host api.test --vault secret/team/api#key").succeeded();
      Api.Request request =
          program(
                  "ask('api.test', $HTTPS, '/app/$MARK', headers={'Authorization':"
                      + " os.environ['KEY']})",
                  "api.test:$HTTPS")
              .with("secrets", List.of("KEY"));
      own.api.output(request);
      Host.sh(vault + "kv put secret/team/api key=second-value");
      own.api.output(request);
      assertThat(sites.seen(mark))
          .extracting(seen -> seen.at("/headers/authorization").asText())
          .containsExactly("first-value", "second-value");
      Host.sh(vault + "operator seal");
      Api.problem(Api.send(own.api.posting(request)), 503, "secret_unavailable");
      assertThat(own.log()).doesNotContain("root-token", "-value");
    } finally {
      Host.sh("kill " + pid);
    }
  }

  /** The base template has neither, so each is fetched through the gate. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          node | usr/bin/node -e "fetch(process.argv[1]).then(reply => reply.text()).then(text => process.stdout.write(text))"
          java | runtime/bin/java -Xint -cp . Fetch
          """)
  void otherRuntimesTrustTheGate(String runtime, String command) {
    Host.sh(
        "ln -sf "
            + Shell.quote(Host.variable("TEST_RUNTIMES") + "/" + runtime + ".tar")
            + " "
            + sites.directory
            + "/www");
    assertThat(
            client.output(
                allowing(
                        Api.bash(
                            fill(
                                """
                                set -e
                                curl -sS api.test:$HTTP/%s.tar | tar -x
                                LD_LIBRARY_PATH=$PWD/usr/lib/x86_64-linux-gnu %s https://api.test:$HTTPS/hello
                                """
                                    .formatted(runtime, command))),
                        "api.test:$HTTP",
                        "https://api.test:$HTTPS/hello")
                    .limit("memory_mib", 1024)
                    .limit("tmp_mib", 600)
                    .limit("timeout_ms", 170_000)))
        .isEqualTo("hello\n");
  }
}
