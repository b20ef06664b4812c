package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("vm")
@Tag("level")
@Tag("forwarded")
class SandboxFilesTest extends Sandboxed {
  @TempDir Path local;

  private static String digestOf(InputStream data) throws IOException {
    try (var in = new DigestInputStream(data, Digests.sha256())) {
      in.transferTo(OutputStream.nullOutputStream());
      return HexFormat.of().formatHex(in.getMessageDigest().digest());
    }
  }

  @Test
  void writeStatListMoveAndRemove() {
    Box box = box("");
    String odd = "a/b c&é\n?.txt";
    JsonNode written = Api.parse(box.write(odd, "one\r\n").body());
    assertThat(
            Stream.of("path", "kind", "size", "mode", "uid")
                .map(name -> written.get(name).asText()))
        .containsExactly("/home/user/" + odd, "file", "5", "644", "1000");
    assertThat(box.read("~/" + odd)).isEqualTo("one\r\n");
    box.ask("POST /files/move", "'from': 'a', 'to': '/tmp/new/a'");
    box.ask("POST /files/mkdir", "'path': '/tmp/new/empty'");
    box.sh("ln -s a /tmp/new/link; mkfifo fifo");
    assertThat(box.ask("GET /files/list?path=/tmp/new&depth=2", "").findValuesAsText("kind"))
        .containsExactly("directory", "file", "directory", "symlink");
    assertThat(box.ask("GET /files/stat?path=/tmp/new/link", "").get("target").asText())
        .isEqualTo("a");

    Api.problem(box.call("GET /files?path=a", ""), 404, "file_not_found");
    Api.problem(box.call("GET /files?path=/root/any", ""), 403, "permission_denied");
    Api.problem(box.write("/etc/passwd", ""), 403, "permission_denied");
    Api.problem(box.call("DELETE /files?path=/tmp/new", ""), 422, "guest_refused");
    for (String noFile : List.of("fifo", "/dev/zero", "/tmp", "%00")) {
      Api.problem(box.call("GET /files?path=" + noFile, ""), 400, "invalid_request");
    }
    Api.problem(
        box.call("DELETE /files?path=/tmp/new/empty/..&recursive=true", ""), 422, "guest_refused");
    box.tell("DELETE /files?path=/tmp/new/a/../../new&recursive=true", "");
    assertThat(box.sh("ls -A /tmp")).isEmpty();
  }

  @Test
  void aFileLargerThanARequestGoesInAndOut() throws IOException {
    Box box = box(Host.IS_VM ? "'limits': {'memory_mib': 32}" : "");
    byte[] piece = Ids.randomBytes(1_000_003);
    Supplier<InputStream> content =
        () ->
            new SequenceInputStream(
                Collections.enumeration(
                    Stream.generate(() -> new ByteArrayInputStream(piece)).limit(70).toList()));
    HttpResponse<String> reply =
        Api.send(box.file("/files", "large").PUT(BodyPublishers.ofInputStream(content)));
    assertThat(Api.parse(reply.body()).path("size").asLong())
        .as(reply.body())
        .isEqualTo(70L * piece.length);
    assertThat(digestOf(Api.open(box.file("/files", "large")).body()))
        .isEqualTo(digestOf(content.get()));
    assertThat(
            Api.open(client.to(box.path() + "/files?path=large&offset=" + 69L * piece.length))
                .body()
                .readAllBytes())
        .isEqualTo(piece);
  }

  @Test
  void anAbandonedOrOversizedUploadLeavesTheOldFile() throws IOException {
    Box box = box("'limits': {'disk_mib': 64}");
    box.write("d/file", "old");
    box.sh("head -c 45M /dev/zero >/tmp/ballast");
    long used = box.ask("GET /usage", "").get("disk_bytes").asLong();
    try (var socket =
        new Socket(InetAddress.getLoopbackAddress(), URI.create(api.url()).getPort())) {
      socket
          .getOutputStream()
          .write(
              ("PUT "
                      + box.path()
                      + "/files?path=d/file HTTP/1.1\r\nHost: a\r\nX-API-Key: "
                      + client.key()
                      + "\r\nContent-Length: 9999999\r\n\r\n"
                      + "x".repeat(2_000_000))
                  .getBytes(UTF_8));
      Host.eventually()
          .until(
              () ->
                  box.sh("sync").isEmpty()
                      && box.ask("GET /usage", "").get("disk_bytes").asLong() > used + 1_000_000);
      assertThat(box.read("d/file")).isEqualTo("old");
    }
    Host.eventually()
        .until(() -> box.ask("GET /usage", "").get("disk_bytes").asLong() < used + 1_000_000);
    Api.problem(box.write("d/file", "x".repeat(20_000_000)), 507, "disk_full");
    assertThat(box.sh("ls -A d; cat d/file")).isEqualTo("file\nold");
    assertThat(box.exec("head -c 20M /dev/zero >more", "").exited(1).stderr())
        .contains("No space left");
  }

  @Test
  @Tag("vm-only")
  void theDiskIsNoCopyOfTheImageAndItsSpeedIsLimited() {
    Box box = box("'limits': {'disk_mib_per_second': 2, 'disk_ops_per_second': 10}");
    assertThat(
            Long.parseLong(
                Host.sh(
                    "du -m "
                        + server.home
                        + "/vms/"
                        + server.keptVms().getFirst().id()
                        + ".*/disk | cut -f1")))
        .isLessThan(32);
    assertThat(Long.parseLong(box.sh("df -m --output=size . | tail -n 1"))).isBetween(3900L, 4096L);
    // A slow host can only make these take longer.
    for (String blocks : List.of("bs=1M count=8", "bs=4k count=40")) {
      assertThat(
              box.exec("dd if=/dev/zero of=file oflag=direct " + blocks, "")
                  .exited(0)
                  .usage("wall_ms"))
          .isGreaterThan(3000);
    }
  }

  @Test
  void directoriesTravelAsTar() throws IOException {
    Box box = box("");
    String tree = "cd " + local + "; ";
    Shell.run(
            Map.of(),
            "",
            "bash",
            "-ec",
            tree
                + """
                mkdir -p in/empty in/é/$(printf 'd%.0s' {1..150}) out; echo a >in/é/a; printf '#!/bin/sh\\necho ran' >in/run; chmod 755 in/run
                ln -s é/a in/link; ln in/run in/hard; touch -d 2020-01-02 in/run
                tar czf good.tgz -C in .; tar cPf climbing.tar in/../in/run; tar cf - in | head -c 1200 >cut.tar
                """)
        .succeeded();
    assertThat(upload(box, "good.tgz").statusCode()).isEqualTo(200);
    assertThat(box.sh("cd to; ./hard; cat link; date -r run +%F; ls"))
        .isEqualTo("ran\na\n2020-01-02\nempty\nhard\nlink\nrun\né");
    Files.copy(Api.open(box.file("/archive", "to")).body(), local.resolve("back.tar"));
    Shell.run(
            Map.of(),
            "",
            "bash",
            "-ec",
            tree + "tar xf back.tar -C out; diff -r --no-dereference in out; test -x out/run")
        .succeeded();
    for (String bad : List.of("climbing.tar", "cut.tar", "in/run")) {
      Api.problem(upload(box, bad), 400, "invalid_request");
    }
  }

  private HttpResponse<String> upload(Box box, String archive) throws IOException {
    return Api.send(box.file("/archive", "to").PUT(BodyPublishers.ofFile(local.resolve(archive))));
  }

  @Test
  void changesAreWatched() throws IOException {
    Box box = box("");
    box.sh("mkdir -p w/old");
    try (Api.Events events =
        Box.started(client.stream(client.to(box.path() + "/files/watch?path=w&recursive=true")))) {
      box.sh("cd w; echo >old/a; mkdir new");
      assertThat(until(events, "created new")).startsWith("created old/a", "written old/a");
      box.sh("cd w; mv old/a new/b; chmod 600 new/b; rm new/b");
      assertThat(until(events, "removed new/b")).contains("renamed old/a", "changed new/b");
      box.write("w/put", "a");
      assertThat(until(events, "written put")).allMatch(event -> event.endsWith(" put"));
      box.sh("rm -r w/*; touch w/last; rm w/last; rmdir w");
      until(events, "removed last");
      assertThat(events.last().get("code").asText()).isEqualTo("file_not_found");
    }
  }

  private static List<String> until(Api.Events events, String last) throws IOException {
    List<String> seen = new ArrayList<>();
    while (!seen.contains(last)) {
      JsonNode event = events.next();
      seen.add(event.get("type").asText() + " " + event.required("name").asText());
    }
    return seen;
  }
}
