package dev.portfire.vmm;

import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.logging.Logger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** A release of Firecracker and its jailer, pinned by the SHA-256 of its archive. */
public record FirecrackerRelease(String version, URI archive, String sha256) {
  public static final FirecrackerRelease PINNED =
      new FirecrackerRelease(
          "v1.18.0",
          URI.create(
              "https://github.com/firecracker-microvm/firecracker/releases/download/v1.18.0/firecracker-v1.18.0-x86_64.tgz"),
          "1ac8eec866dd5eea14efecf6323e22b23eea24054545338a5b34bc5bca6623cd");

  private static final Logger LOG = Logger.getLogger(FirecrackerRelease.class.getName());
  private static final List<String> PROGRAMS = List.of("firecracker", "jailer");
  private static final Pattern VERSION =
      Pattern.compile("Firecracker v(\\d{1,4})\\.(\\d{1,4})\\..*");
  private static final int MAX_ARCHIVE_BYTES = 64 << 20;
  private static final Duration DOWNLOAD_LIMIT = Duration.ofMinutes(10);

  /** Before 1.17, vsock can hang after a pause, and a guest can reach the VMM's memory. */
  public static void requireSupported(String versionLine) {
    Matcher version = VERSION.matcher(versionLine);
    if (!version.matches()
        || Integer.parseInt(version.group(1)) * 10_000 + Integer.parseInt(version.group(2))
            < 10_017) {
      throw new SetupException(
          "Firecracker 1.17 or later is needed, but this is " + Text.quote(versionLine));
    }
  }

  /** The directory with both programs, after downloading them if it is not there yet. */
  public Path install(Path cache) throws IOException {
    Path directory = cache.resolve("firecracker-" + version + "-" + sha256.substring(0, 12));
    if (Files.isDirectory(directory)) {
      return directory;
    }
    Path partial = Files.createDirectories(cache).resolve("firecracker.partial");
    try (var _ = Disk.lock(cache.resolve("firecracker.lock"), DOWNLOAD_LIMIT)) {
      if (!Files.isDirectory(directory)) {
        LOG.info("downloading Firecracker " + version + " ...");
        byte[] verified = download();
        Disk.removeTree(partial);
        unpack(verified, Files.createDirectory(partial));
        Files.move(partial, directory, StandardCopyOption.ATOMIC_MOVE);
      }
    }
    return directory;
  }

  private byte[] download() throws IOException {
    byte[] bytes;
    HttpClient client =
        HttpClient.newBuilder()
            .followRedirects(HttpClient.Redirect.NORMAL)
            .connectTimeout(Duration.ofSeconds(20))
            .build();
    try {
      HttpResponse<byte[]> response =
          Waits.get(
              client.sendAsync(
                  HttpRequest.newBuilder(archive).build(),
                  BodyHandlers.limiting(BodyHandlers.ofByteArray(), MAX_ARCHIVE_BYTES)),
              DOWNLOAD_LIMIT,
              "the download");
      if (response.statusCode() != 200) {
        throw new IOException("HTTP " + response.statusCode());
      }
      bytes = response.body();
    } catch (IOException e) {
      throw new IOException(
          "cannot download %s: %s. Put firecracker and jailer on PATH, or set FIRECRACKER_DIR"
              .formatted(archive, Text.cause(e)),
          e);
    } finally {
      client.shutdownNow();
    }
    String actual = HexFormat.of().formatHex(Digests.sha256().digest(bytes));
    if (!actual.equals(sha256)) {
      throw new IOException(
          "%s has SHA-256 %s, but %s is pinned".formatted(archive, actual, sha256));
    }
    return bytes;
  }

  private void unpack(byte[] verified, Path directory) throws IOException {
    try (var tar =
        new TarArchiveInputStream(new GZIPInputStream(new ByteArrayInputStream(verified)))) {
      for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
        for (String program : PROGRAMS) {
          if (entry.getName().endsWith("/%s-%s-x86_64".formatted(program, version))) {
            Files.copy(tar, directory.resolve(program));
            Disk.chmod(directory.resolve(program), "rwxr-xr-x");
          }
        }
      }
    }
    for (String program : PROGRAMS) {
      if (!Files.exists(directory.resolve(program))) {
        throw new IOException(archive + " has no " + program);
      }
    }
  }
}
