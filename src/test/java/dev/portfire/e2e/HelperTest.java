package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The helper, spoken to as a daemon that has been taken over might. */
@Tag("emulated")
class HelperTest {
  @TempDir Path directory;
  private Process helper;

  private void start(String... options) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Host.app() + "/portfire-helper",
                "--exit-with-stdin",
                "--socket",
                "helper.sock",
                "--jails",
                "jails"));
    Collections.addAll(command, options);
    helper =
        new ProcessBuilder(command).directory(directory.toFile()).redirectErrorStream(true).start();
    assertThat(helper.inputReader(UTF_8).readLine()).isEqualTo("ready");
  }

  @AfterEach
  void endsWithItsStdin() throws Exception {
    helper.getOutputStream().close();
    assertThat(helper.waitFor(Host.PATIENCE)).isTrue();
  }

  private String ask(String request) throws IOException {
    try (SocketChannel socket =
        SocketChannel.open(UnixDomainSocketAddress.of(directory.resolve("helper.sock")))) {
      socket.write(
          UTF_8.encode(request.replace("DIR", directory.toString()).replace(' ', '\0') + "\0"));
      socket.shutdownOutput();
      return new String(Channels.newInputStream(socket).readAllBytes(), UTF_8);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          run /bin/sh                                 | unknown verb
          remove ../jails                             | the id must be
          remove                                      | the request lacks
          status a b                                  | too many fields
          limit a 50                                  | no VMM is running
          limit a -1                                  | out of range
          create a 0 9999999 DIR  1 ../x /etc/passwd  | a file's name must be
          create a 0 9999999 DIR  1 x /dev/zero       | is not a plain file
          create a 0 9999999 /dev/null  0             | is not the caller's directory
          create a 0 9999999 DIR  0 --no-seccomp      | too many fields
          """)
  void refuses(String request, String reason) throws IOException {
    start("--firecracker", "/bin/true");
    assertThat(ask(request)).startsWith("error ").contains(reason);
    assertThat(ask("remove a") + ask("list")).isEqualTo("ok ok ");
  }
}
