package dev.portfire.vmm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.portfire.model.Digests;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FirecrackerReleaseTest {
  @TempDir Path cache;
  private final AtomicInteger downloads = new AtomicInteger();
  private HttpServer server;
  private String sha256;

  @BeforeEach
  void serveARelease() throws IOException {
    var archive = new ByteArrayOutputStream();
    try (var tar = new TarArchiveOutputStream(new GZIPOutputStream(archive))) {
      for (String name :
          List.of(
              "firecracker-v9-x86_64.debug",
              "firecracker-v9-x86_64",
              "jailer-v9-x86_64",
              "../../escape")) {
        var entry = new TarArchiveEntry("release-v9-x86_64/" + name);
        entry.setSize(name.length());
        tar.putArchiveEntry(entry);
        tar.write(name.getBytes(UTF_8));
        tar.closeArchiveEntry();
      }
    }
    sha256 = HexFormat.of().formatHex(Digests.sha256().digest(archive.toByteArray()));
    server =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            0,
            "/release",
            exchange -> {
              exchange.getResponseHeaders().add("Location", "/asset");
              exchange.sendResponseHeaders(302, -1);
            });
    server.createContext(
        "/asset",
        exchange -> {
          try (exchange) {
            downloads.incrementAndGet();
            exchange.sendResponseHeaders(200, archive.size());
            archive.writeTo(exchange.getResponseBody());
          }
        });
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private Path install(String path, String pin) throws IOException {
    return new FirecrackerRelease(
            "v9", URI.create("http://127.0.0.1:" + server.getAddress().getPort() + path), pin)
        .install(cache);
  }

  @Test
  void isDownloadedOnce() throws IOException {
    Path directory = install("/release", sha256);
    assertThat(directory.toFile().list()).containsExactlyInAnyOrder("firecracker", "jailer");
    assertThat(directory.resolve("firecracker")).isExecutable().hasContent("firecracker-v9-x86_64");
    assertThat(install("/release", sha256)).isEqualTo(directory);
    assertThat(downloads).hasValue(1);
  }

  @Test
  void aWrongChecksumOrAMissingFileInstallsNothing() {
    assertThatThrownBy(() -> install("/release", "0".repeat(64)))
        .hasMessageContaining("has SHA-256 " + sha256);
    assertThatThrownBy(() -> install("/gone", sha256))
        .hasMessageContaining("HTTP 404")
        .hasMessageContaining("FIRECRACKER_DIR");
    assertThat(cache.toFile().list()).containsExactly("firecracker.lock");
  }

  @Test
  void oldVersionsAreRefused() {
    List.of("v1.17.0-dev", "v1.18.0", "v1.100.2", "v2.0.0")
        .forEach(version -> FirecrackerRelease.requireSupported("Firecracker " + version));
    for (String line :
        List.of("Firecracker v1.16.2", "Firecracker v1.9.0", "Firecracker v0.25.0", "bash: no")) {
      assertThatThrownBy(() -> FirecrackerRelease.requireSupported(line))
          .hasMessageContaining("1.17 or later");
    }
  }
}
