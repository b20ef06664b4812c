package dev.portfire.e2e;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.cli.Strace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
class TraceTest extends Gated {
  private static final Pattern OPENED =
      Pattern.compile("^open(?:at)?\\(.*, (O_\\w+)[^)]*\\) += \\d+<([^<>]*)[<>]");
  private static final Pattern FAILED = Pattern.compile("^(\\w+)\\(.* = -1 (E\\w+) ");
  private static final Pattern EXECUTED = Pattern.compile("^execve\\(\"([^\"]*)\".* = 0$");
  private static final Pattern CONNECTED =
      Pattern.compile(
          "^(?:connect|sendto)\\(.*sin_port=htons\\((\\d+)\\), sin_addr=inet_addr\\(\"(.*)\"");

  /** Each line of one of its lists as some of its fields, with its count. */
  private static Map<String, Long> lines(JsonNode trace, String list, String... fields) {
    return trace
        .required(list)
        .valueStream()
        .collect(
            toMap(
                line ->
                    String.join(
                        " ", Stream.of(fields).map(field -> line.get(field).asText()).toList()),
                line -> line.get("count").asLong(),
                Long::sum,
                TreeMap::new));
  }

  private static Map<String, Long> found(String log, Pattern pattern, String form) {
    Map<String, Long> found = new TreeMap<>();
    log.lines()
        .map(pattern::matcher)
        .filter(Matcher::find)
        .map(line -> form.formatted(line.group(1), line.group(line.groupCount())))
        .forEach(
            line ->
                found.merge(
                    line.replace("O_RDONLY", "read").replaceFirst("O_WRONLY|O_RDWR", "write"),
                    1L,
                    Long::sum));
    return found;
  }

  @Test
  void itAgreesWithStrace() throws IOException {
    String python =
        "import socket as s; [s.socket().connect_ex(('127.0.0.1', 9)) for _ in 'ab'];"
            + " s.socket(type=s.SOCK_DGRAM).sendto(b'', ('127.0.0.1', 7))";
    List<String> command =
        List.of(
            "/usr/bin/bash",
            "-c",
            "for i in 1 2 3; do cat /etc/passwd /none >copy; done; ln -s /etc/group link; wc link;"
                + " rmdir /etc; ls /usr/share; python3 -Sc \"$0\"",
            python);
    JsonNode trace =
        client
            .run(allowing(Api.request().with("command", command)).with("trace", true))
            .exited(0)
            .json()
            .get("trace");
    List<String> traced = new ArrayList<>(List.of("-ff", "-y", "-qq", "-o", "/home/user/log"));
    traced.addAll(command);
    Strace strace = Strace.find().orElseThrow();
    String log =
        String.join(
            "",
            client
                .run(
                    allowing(
                        Api.request()
                            .with("command", strace.command(traced))
                            .with("files", strace.files())
                            .collect("log.*")))
                .exited(0)
                .files()
                .values());

    assertThat(trace.get("dropped").asInt()).isZero();
    assertThat(lines(trace, "programs", "path"))
        .containsEntry("/usr/bin/cat", 3L)
        .isEqualTo(found(log, EXECUTED, "%s"));
    Map<String, Long> files = lines(trace, "files", "path", "access");
    assertThat(files)
        .containsEntry("/usr/bin/cat execute", 3L)
        .containsEntry("/etc/group read", 1L);
    // The kernel lets bash open its terminal, and only then finds that it has none.
    files.keySet().removeIf(line -> line.endsWith(" execute") || line.startsWith("/dev/tty "));
    assertThat(files).isEqualTo(found(log, OPENED, "%2$s %1$s"));
    assertThat(lines(trace, "failures", "call", "error"))
        .containsKey("rmdir EROFS")
        .isEqualTo(found(log, FAILED, "%s %s"));
    Map<String, Long> connections = lines(trace, "connections", "target");
    connections.keySet().removeIf(target -> target.startsWith("/"));
    assertThat(connections)
        .containsEntry("127.0.0.1:9", 2L)
        .isEqualTo(found(log, CONNECTED, "%2$s:%1$s"));
  }

  @Test
  void itIsStreamedAndLoggedAndNamesHosts() throws IOException {
    String run;
    try (Api.Events events =
        client.stream(
            program(
                    "ask('api.test', $HTTP, '/hello'); os.system('cat /etc/hostname >/dev/null');"
                        + " input()",
                    "api.test:$HTTP")
                .with("trace", true)
                .with("stdin_open", true))) {
      run = events.id();
      var early = new StringBuilder();
      while (early.indexOf("/etc/hostname") < 0) {
        early.append(events.next().path("trace"));
      }
      client.writeStdin(run, "\n", true);
      JsonNode trace = events.last().get("trace");
      assertThat(lines(trace, "connections", "target", "protocol"))
          .containsEntry(fill("api.test:$HTTP tcp"), 1L);
      assertThat(trace.get("programs").findValues("args"))
          .contains(json("['cat', '/etc/hostname']"));
    }
    logged(run, "trace.ended", 1);
    assertThat(logged(run, "trace.files", 1).toString()).contains("\"read /etc/hostname\":\"1\"");
    assertThat(logged(run, "trace.programs", 1).toString())
        .contains("/usr/bin/cat")
        .doesNotContain("hostname");
  }

  @Test
  void noProgramHidesFromItAndAFloodIsBounded() {
    String code =
        """
        import ctypes
        libc = ctypes.CDLL(None)
        os.symlink('/etc/group', 'innocent')
        os.close(libc.syscall(ctypes.c_long(2 + (1 << 32)), b'innocent', 0))
        libc.syscall(ctypes.c_long(84 + (1 << 32)), b'/none')
        libc.syscall(321, 0, 0, 0)
        os.makedirs('d' * 200 + '/' + 'e' * 200); open('d' * 200 + '/' + 'e' * 200 + '/deep', 'w')
        open('new\\nline', 'w')
        for number in range(2600): open(f'/tmp/{number}', 'w').close()
        os.system('setsid -f true; /usr/bin/id')
        """;
    JsonNode trace = client.run(program(code).with("trace", true)).exited(0).json().get("trace");
    assertThat(trace.get("files")).hasSize(2000);
    assertThat(trace.get("dropped").asInt()).isGreaterThan(600);
    assertThat(lines(trace, "failures", "call", "error")).containsKeys("rmdir EROFS", "bpf EPERM");
    assertThat(lines(trace, "programs", "path")).containsKeys("/usr/bin/id", "/usr/bin/setsid");
    assertThat(lines(trace, "files", "path").keySet())
        .contains("/etc/group")
        .anyMatch(path -> path.matches("\\.\\.\\.d+/e+/deep"))
        .noneMatch(path -> path.contains("\n"));
    assertThat(client.run(program("pass")).json().get("trace").isNull()).isTrue();
  }

  @Test
  void aSandboxHasOneForAllItsProcesses() {
    grant(", 'watch': {'trace': true}");
    Box box = Box.make(client, "'trace': false");
    box.write("note", "from outside");
    box.sh("cat note; cat note; :");
    JsonNode trace = box.info().get("trace");
    assertThat(lines(trace, "programs", "path"))
        .isEqualTo(Map.of("/usr/bin/bash", 1L, "/usr/bin/cat", 2L));
    assertThat(lines(trace, "files", "path", "access"))
        .containsEntry("/home/user/note read", 2L)
        .containsEntry("/usr/bin/cat execute", 2L)
        .doesNotContainKey("/home/user/note write");
    box.sh("cat /etc/group");
    box.ask("DELETE", "");
    logged(box.id(), "trace.ended", 1);
    assertThat(logged(box.id(), "trace.files", 1).toString()).contains("read /etc/group");
  }
}
