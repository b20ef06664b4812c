package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.portfire.model.Digests;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The set-up's parts, where this machine would never take their branch. */
@Tag("emulated")
class ScriptsTest {
  @TempDir Path directory;

  private Shell setup(String script) {
    return Shell.run(
        Map.of(
            "PORTFIRE_CACHE", directory.resolve("cache").toString(), "DIR", directory.toString()),
        "",
        "bash",
        "-euc",
        "root=$PWD; for part in common packages jdk; do . setup/$part.sh; done; " + script);
  }

  @Test
  void aFailedProductLeavesNothingAndShowsItsLog() {
    Shell run =
        setup("make() { touch half; echo boom; false; touch rest; }; produce thing-1 making make");
    assertThat(run.status()).isEqualTo(125);
    assertThat(run.stderr()).contains("boom", "making failed");
    assertThat(directory.resolve("cache/thing-1")).doesNotExist();
  }

  @Test
  void withoutAptItNamesWhatIsMissing() {
    Shell run = setup("has_apt() { false; }; need bash=bash some-package=no-such-tool");
    assertThat(run.status()).isEqualTo(125);
    assertThat(run.stderr()).contains("missing: no-such-tool", "packages: some-package");
  }

  @Test
  void withAptItSaysWhatItInstalls() {
    Shell run =
        setup(
            "has_apt() { true; }; sudo() { :; }; as_root() { echo \"${@: -3}\" >>$DIR/calls; };"
                + " need bash=bash one=no-such-tool two=/no/such; tail -n 1 $DIR/calls");
    assertThat(run.succeeded()).isEqualTo("--no-install-recommends one two");
    assertThat(run.stderr()).matches("portfire: installing packages.*: one two\n");
  }

  @Test
  void aDownloadedJdkMustMatchItsPin() throws IOException {
    setup(
            "cd $DIR; mkdir -p j/bin; echo 'JAVA_VERSION=\"25.0.1\"' >j/release; install /dev/null"
                + " j/bin/javac; tar czf jdk.tgz j")
        .succeeded();
    byte[] archive = Files.readAllBytes(directory.resolve("jdk.tgz"));
    HttpServer mirror =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            0,
            "/",
            exchange -> {
              try (exchange) {
                exchange.sendResponseHeaders(200, archive.length);
                exchange.getResponseBody().write(archive);
              }
            });
    mirror.start();
    try {
      String fetch =
          "export no_proxy=127.0.0.1; produce jdk-1 fetching unpack_jdk http://127.0.0.1:"
              + mirror.getAddress().getPort()
              + "/jdk ";
      assertThat(setup(fetch + "0".repeat(64)).stderr()).contains("is pinned");
      assertThat(directory.resolve("cache/jdk-1")).doesNotExist();
      setup(fetch + Digests.of(directory.resolve("jdk.tgz")) + "; is_jdk_25 $cache/jdk-1")
          .succeeded();
    } finally {
      mirror.stop(0);
    }
  }
}
