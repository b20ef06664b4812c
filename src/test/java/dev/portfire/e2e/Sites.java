package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Real servers on the daemon's host, which are all that the gate's tests ever aim at. */
final class Sites {
  private static Sites shared;

  final String directory =
      Host.sh("d=$(mktemp -d /var/tmp/portfire-sites.XXXXXX); chmod 755 $d; echo $d");
  final String authority;
  private final JsonNode ports;

  /** Its names are in {@link Server#HOSTS}. */
  static synchronized Sites shared() {
    if (shared == null) {
      shared = new Sites();
    }
    return shared;
  }

  private Sites() {
    String pid =
        Host.sh(
            "cd %s; setsid %s %s %s >sites.log 2>&1 </dev/null & echo $!"
                .formatted(
                    directory,
                    script("sites.py"),
                    Server.shared().hosts(),
                    program("/usr/sbin/nginx")));
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> Host.attempt("kill " + pid + "; rm -rf " + directory)));
    Host.eventually()
        .until(
            () ->
                Host.attempt("test -s " + directory + "/ports.json").status() == 0
                    || !Host.isAlive(pid));
    assertThat(Host.isAlive(pid)).as(() -> read("sites.log")).isTrue();
    ports = Api.parse(read("ports.json"));
    authority = read("ca.pem");
  }

  /** A command that runs one of src/test/sites there. */
  static String script(String name) {
    try {
      return "python3 -c " + Shell.quote(Files.readString(Path.of("src/test/sites", name)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String program(String path) {
    return Shell.quote((Host.IS_LAB ? "" : Host.variable("TEST_SERVERS")) + path);
  }

  String read(String file) {
    return Host.sh("cat " + directory + "/" + file);
  }

  /** Replaces $HTTP, $HTTPS, $APP, $COUNTER, $POSTGRES and $CLOSED with those ports. */
  String fill(String text) {
    return Pattern.compile("\\$(HTTPS?|APP|COUNTER|POSTGRES|CLOSED)\\b")
        .matcher(text)
        .replaceAll(name -> ports.get(name.group(1).toLowerCase(Locale.ROOT)).asText());
  }

  /** What the application was asked at paths that contain this. */
  List<JsonNode> seen(String part) {
    return read("seen.jsonl")
        .lines()
        .map(Api::parse)
        .filter(request -> request.get("path").asText().contains(part))
        .toList();
  }

  /** PostgreSQL refuses to be root, so it is told that it is not. */
  Closeable postgres() {
    String start =
        "cd "
            + directory
            + "; as=; ((EUID)) || as='unshare --map-user=65534 --map-group=65534'; $as "
            + program("/usr/lib/postgresql/17/bin/");
    Host.sh(start + "initdb --no-sync --no-locale --auth=trust --username=test data");
    String pid =
        Host.sh(
            fill(
                start
                    + "postgres -D data -h 127.0.0.1 -p $POSTGRES -k '' >postgres.log 2>&1"
                    + " </dev/null & echo $!"));
    Host.eventually()
        .until(() -> read("postgres.log").contains("ready to accept") || !Host.isAlive(pid));
    return () -> Host.sh("kill -QUIT " + pid);
  }
}
