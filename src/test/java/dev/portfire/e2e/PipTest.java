package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real packages, from a copy of their files on loopback. */
@Tag("recipes")
@Timeout(3600)
class PipTest extends Sandboxed {
  private static final Path FILES = Path.of(Host.variable("TEST_PYTHON_IMAGE"));
  private static final String RULES = "{'allow': ['GET https://api.test:$HTTPS/*']}";

  @Test
  void aPythonImageGetsPandasAndAUser() throws IOException {
    grant(", 'root': true");
    Host.sh("cp -r " + FILES + "/wheels " + sites.directory + "/www");
    Api maker = api.newKey(tenant, "templates", "run");
    var building = new Building(maker);
    String archive = building.upload(BodyPublishers.ofFile(FILES.resolve("image.tar")));
    building.build(Building.of("python:3.13").with("archive", archive)).digest();
    String dockerfile =
        """
        FROM python:3.13
        ARG PIP_NO_INDEX=1 PIP_COMPILE=0 PIP_FIND_LINKS=https://api.test:$HTTPS/wheels/
        RUN pip install requests pandas
        RUN useradd --create-home app
        USER app
        """;
    building
        .build(Building.of("app").with("dockerfile", fill(dockerfile)).with("network", json(RULES)))
        .digest();
    String script =
        """
        import getpass, io, pandas, requests
        text = requests.get('https://api.test:$HTTPS/hello').text
        print(getpass.getuser(), pandas.read_csv(io.StringIO(text)).columns[0])
        """;
    Api.Request run =
        allowing(Api.python(fill(script)), "GET https://api.test:$HTTPS/*")
            .with("template", "app")
            .limit("timeout_ms", 600_000);
    assertThat(
            Result.of(Api.send(maker.posting(run).timeout(Duration.ofMinutes(11))))
                .exited(0)
                .stdout())
        .isEqualTo("app hello\n");
  }

  @Test
  void aSandboxInstallsWithoutRootAndTheNextCommandImports() {
    assertThat(client.get("/v1/policies/pypi").at("/network/allow").toString())
        .contains("files.pythonhosted.org:443");
    assertThat(box("'policy': 'pypi'").info().get("policy").asText()).isEqualTo("pypi");
    Box box =
        box("'env': {'PIP_INDEX_URL': 'https://api.test:$HTTPS/simple/'}, 'network': " + RULES);
    box.sh("pip install greeting");
    assertThat(box.sh("python3 -c 'import greeting'; id -un"))
        .isEqualToIgnoringWhitespace("installed user");
  }
}
