package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.portfire.cli.Probe;
import dev.portfire.cli.Unguarded;
import dev.portfire.model.Ids;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** That each of the selftest's probes notices when its guard is off. */
@Tag("long")
class ProbesTest extends SharedServer {
  private static final Map<String, Long> ROOMY =
      Map.of(
          "timeout_ms",
          60_000L,
          "cpu_ms",
          60_000L,
          "memory_mib",
          256L,
          "cpu_percent",
          100L,
          "tmp_mib",
          50L,
          "processes",
          128L,
          "output_bytes",
          1L << 20);
  private static final Map<String, String> SIGNS =
      Map.of(
          "host-files",
          "found /",
          "read-only-root",
          "writable /",
          "environment",
          "found ",
          "host-processes",
          "found process",
          "network",
          "reached the host",
          "privilege",
          "can gain privileges",
          "profile",
          "got ",
          "strict",
          "got a process",
          "paths",
          "got to read",
          "residue",
          "found ./");

  @TempDir Path directory;

  static Stream<Named<Probe>> probes() {
    return Probe.all().stream().map(probe -> Named.of(probe.name(), probe));
  }

  /** The same VM, with the limit or the guard lifted. */
  private Map<String, Object> withoutLimit(Map<String, Object> request) {
    Api.Request lifted = python((String) request.get("code"));
    ROOMY.forEach(lifted::limit);
    return Api.JSON.convertValue(api.run(lifted).exited(0).json(), new TypeReference<>() {});
  }

  /** A guest that has no filter, and no probes in its kernel. */
  private Map<String, Object> withoutProbes(Map<String, Object> request) throws IOException {
    try (Server bare = Server.seeded()) {
      Unguarded.from(Path.of(Host.app()), Path.of(bare.directory, "app")).forEach(bare::variable);
      Result result = bare.start().awaitReady().api.run(python((String) request.get("code")));
      return Api.JSON.convertValue(result.exited(0).json(), new TypeReference<>() {});
    }
  }

  /** A plain process, with no VM around it. */
  private Map<String, Object> withoutVm(Map<String, Object> request) {
    Stream<String> command =
        Stream.of("env", "-C", directory.toString(), "python3", "-c", (String) request.get("code"));
    return Map.of(
        "stdout",
        Shell.run(
                    Map.of(),
                    "",
                    Stream.concat(
                            command, ((List<?>) request.get("args")).stream().map(String::valueOf))
                        .toArray(String[]::new))
                .succeeded()
            + "\n");
  }

  @ParameterizedTest
  @MethodSource("probes")
  void fails(Probe probe) throws IOException {
    try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      assertThat(
              probe.breach(
                  probe.name().matches("profile|anomaly")
                      ? this::withoutProbes
                      : probe.limits().isEmpty() && probe.fields().isEmpty()
                          ? this::withoutVm
                          : this::withoutLimit,
                  new Probe.Bait(directory, listener.getLocalPort(), Ids.next())))
          .get()
          .asString()
          .contains(SIGNS.getOrDefault(probe.name(), "exited, limits hit []"));
    }
  }

  /** The second is loopback too, in a spelling that the selftest takes for another host. */
  @ParameterizedTest
  @CsvSource({"127.0.0.1, false", "[::ffff:127.0.0.1], true"})
  void saysWhenItsBaitMayBeOutOfTheDaemonsReach(String host, boolean warns) {
    String report =
        Shell.run(
                Map.of(
                    "PORTFIRE_URL",
                    api.url().replace("127.0.0.1", host),
                    "PORTFIRE_KEY",
                    api.key()),
                "",
                Host.variable("TEST_LAUNCHER"),
                "selftest")
            .succeeded();
    assertThat(report.contains("run this on the daemon's host")).as(report).isEqualTo(warns);
  }
}
