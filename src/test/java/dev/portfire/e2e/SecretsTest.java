package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
class SecretsTest extends Gated {
  /** Under Yama, only root may read the memory of a process that is not its own child. */
  private static final String AS_TRACER =
      "as=; ((EUID)) && grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope && as=sudo; $as ";

  private final String value = "sk-" + Ids.next() + "/" + Ids.next();

  @Test
  void theValueGoesOnlyInItsHeaderToItsHostsOverTls() {
    put("secrets/API_KEY", "{'value': '" + value + "\\r\\n', 'hosts': ['api.test']}");
    String output =
        client.output(
            program(
                    """
                    import base64
                    key = os.environ['API_KEY']
                    headers = {'Authorization': 'Bearer ' + key, 'Other': key}
                    for host, port in ('api.test', $HTTPS), ('other.test', $HTTPS), ('api.test', $HTTP):
                        print(json.loads(ask(host, port, '/app/$MARK?' + key, 'POST', key, headers))['headers']['authorization'])
                    login = {'Authorization': 'Basic ' + base64.b64encode(b'git:' + key.encode()).decode()}
                    print(json.loads(ask('api.test', $HTTPS, '/app/$MARK', headers=login))['headers']['authorization'])
                    """,
                    "*.test:$HTTP",
                    "*.test:$HTTPS")
                .with("secrets", List.of("api_key")));
    assertThat(output)
        .matches("200 Bearer \\*{44}\n(200 Bearer portfire-secret-\\w+\n){2}200 Basic \\*+\n");
    List<JsonNode> seen = sites.seen(mark);
    assertThat(seen.getFirst().at("/headers/authorization").asText()).isEqualTo("Bearer " + value);
    assertThat(seen.toString().split(Pattern.quote(value), -1)).as("it was sent once").hasSize(2);
    assertThat(seen.getLast().at("/headers/authorization").asText())
        .isEqualTo("Basic " + Base64.getEncoder().encodeToString(("git:" + value).getBytes(UTF_8)));
  }

  @Test
  @Tag("vm-only")
  void theValueIsNotInTheGuestsMemoryTheLogsOrTheDatabase() throws IOException {
    put("secrets/API_KEY", "{'value': '" + value + "', 'hosts': ['api.test']}");
    String run;
    try (Api.Events events =
        client.stream(
            program(
                    """
                    echoed = ask('api.test', $HTTPS, '/app/$MARK', headers={'Authorization': os.environ['API_KEY']})
                    sys.stdin.read()
                    """,
                    "api.test:$HTTPS")
                .with("secrets", List.of("API_KEY"))
                .with("stdin_open", true)
                .with("store", true)
                .limit("timeout_ms", 3_000_000))) {
      run = events.id();
      events.expect("200 ");
      assertThat(sites.seen(mark).getFirst().at("/headers/authorization").asText())
          .isEqualTo(value);
      String stars = "*".repeat(value.length());
      assertThat(
              server.vms().stream()
                  .filter(vm -> !vm.pid().isEmpty())
                  .map(
                      vm ->
                          Host.sh(
                              AS_TRACER
                                  + Sites.script("search.py")
                                  + " "
                                  + vm.pid()
                                  + " "
                                  + value
                                  + " '"
                                  + stars
                                  + "' "
                                  + mark))
                  .filter(found -> found.contains(mark)))
          .as("the guest has the echo, masked")
          .containsExactly(stars + " " + mark);
      client.writeStdin(run, "", true);
      events.last();
    }
    assertThat(logged(run, "gate.request", 1).getFirst().at("/detail/secrets").asText())
        .isEqualTo("API_KEY");
    String search =
        "cd "
            + server.directory
            + "; grep -rlF --devices=skip --exclude-dir=snapshots --exclude-dir=images"
            + " --exclude-dir=jails --exclude-dir=vms -e ";
    assertThat(Host.sh(search + mark + " .")).contains("portfire.db");
    assertThat(Host.attempt(search + value + " .").stdout()).isEmpty();
    assertThat(client.get("/v1/secrets").toString())
        .contains("api.test")
        .doesNotContain(value, "\"value\"");
  }

  @Test
  void aPlainSecretIsInTheEnvironmentAndMaskedInAllThatComesOut() {
    put("secrets/TOKEN", "{'value': '" + value + "', 'plain': true}");
    Result result =
        client.run(
            program(
                    """
                    import hashlib
                    token = os.environ['TOKEN']
                    print(hashlib.sha256(token.encode()).hexdigest())
                    for letter in token + ' sk-': os.write(2, letter.encode()); time.sleep(0.002)
                    open('out', 'w').write(token)
                    ask(token + '.test', 80, '/')
                    """)
                .with("secrets", List.of("TOKEN"))
                .collect("out"));
    String stars = "*".repeat(value.length());
    assertThat(result.stdout()).startsWith(Digests.of(value));
    assertThat(result.stderr()).isEqualTo(stars + " sk-");
    assertThat(result.files()).containsEntry("out", stars);
    assertThat(result.json().toString()).doesNotContain(value);
  }

  @Test
  void compressionHidesNoEcho() {
    put("secrets/API_KEY", "{'value': '" + value + "', 'hosts': ['api.test']}");
    assertThat(
            client.output(
                program(
                        """
                        headers = {'Authorization': os.environ['API_KEY']}
                        print(ask('api.test', $HTTPS, '/app/gzip', headers=headers).decode())
                        ask('api.test', $HTTPS, '/app/br', headers=headers)
                        """,
                        "api.test:$HTTPS")
                    .with("secrets", List.of("API_KEY"))))
        .isEqualTo("200 " + "*".repeat(value.length()) + "\n502 ");
  }
}
