package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.channel.Agent;
import dev.portfire.channel.Channel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A serial port tells the guest of a connection by one queue, and brings its bytes by another. */
@Tag("emulated")
@Timeout(1800)
class ReconnectTest {
  private static final Duration ANSWER = Duration.ofSeconds(60);

  @Test
  void aHelloThatOvertakesTheNewsOfItsConnectionIsAnswered() throws IOException {
    try (Server server = Server.seeded().start()) {
      Box box = Box.make(server.api, "");
      int program = box.remember("alive");
      String vmm = server.keptVms().getFirst().pid();
      String socket = "/proc/" + vmm + "/cwd/io/agent.sock";
      server.stop("TERM");

      for (int round = 0; round < 40; round++) {
        // While the VMM is stopped, the connection and its hello queue up, to arrive together.
        Host.sh("sleep 0.1; kill -STOP " + vmm);
        var woken = CompletableFuture.runAsync(() -> Host.sh("sleep 0.05; kill -CONT " + vmm));
        try (var channel =
                Channel.open(SocketChannel.open(UnixDomainSocketAddress.of(socket)), ANSWER);
            var _ = channel.within(ANSWER, "answer")) {
          assertThat(new Agent(channel, 1000).usage().memoryBytes()).isPositive();
        } finally {
          woken.join();
        }
      }

      assertThat(new Box(server.start().api, box.id()).recall(program)).isEqualTo("alive");
    }
  }
}
