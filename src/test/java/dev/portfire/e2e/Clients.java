package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Runs other people's clients against a daemon. Every address that they know is on the loopback.
 */
record Clients(Api api, Path directory, Map<String, String> more) {
  /**
   * The output of a script that must succeed. It runs beside a copy of the tests and the examples.
   */
  String run(String script) {
    String clients = Host.variable("TEST_CLIENTS");
    Map<String, String> variables = new HashMap<>(more);
    Stream.of("E2B_API_URL", "E2B_SANDBOX_URL", "E2B_VOLUME_API_URL", "PORTFIRE_URL")
        .forEach(name -> variables.put(name, api.url()));
    Stream.of("E2B_API_KEY", "PORTFIRE_KEY").forEach(name -> variables.put(name, api.key()));
    variables.put("TEST_POOL", api.behind().url() + "/v1/pool");
    variables.put("E2B_DOMAIN", "localhost");
    variables.put("PYTHONPATH", clients + "/python");
    variables.put("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    variables.put("TEST_PATIENCE", Long.toString(Host.PATIENCE.toSeconds()));
    return Shell.run(
            variables,
            "",
            "bash",
            "-ec",
            """
            cp -r src/test/clients/. examples/. "$0"; cd "$0"; ln -sfn "$1/node_modules" .
            PATH=$PATH:$1/python/bin:$1/node_modules/.bin
            """
                + script,
            directory.toString(),
            clients)
        .succeeded();
  }

  void pytest(String arguments) {
    assertThat(run("python3 -m pytest -q --tb=short " + arguments)).contains(" passed");
  }

  void node(String test) {
    assertThat(run("node --test-reporter=tap --test-name-pattern=" + test + " e2b.test.mjs"))
        .contains("# pass 1");
  }
}
