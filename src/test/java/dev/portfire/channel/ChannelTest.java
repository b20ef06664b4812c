package dev.portfire.channel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Waits;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Future;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The host's end of the channel against a scripted guest, honest or not. */
class ChannelTest {
  private static final int FIRST_STREAM = 1;

  /** Both ends of a greeted channel. */
  private static final class Pair implements Closeable {
    final SocketChannel guest;
    final DataInputStream heard;
    final Channel channel;
    final GuestProcess process;

    Pair(byte[] staleBytes) throws IOException {
      try (ServerSocketChannel listener =
          ServerSocketChannel.open()
              .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
        SocketChannel host = SocketChannel.open(listener.getLocalAddress());
        guest = listener.accept();
        heard = new DataInputStream(Channels.newInputStream(guest));
        Future<Channel> opening = Waits.start(() -> Channel.open(host, Duration.ofSeconds(30)));
        ByteBuffer hello = ByteBuffer.allocate(24).put(Frame.read(heard).payload());
        guest.write(ByteBuffer.wrap(staleBytes));
        say(Frame.Type.HELLO, Channel.HELLO_STREAM, hello.putInt(20, -1).array());
        channel = Waits.get(opening, Duration.ofSeconds(30), "opening");
        process = new Agent(channel, 1).newProcess();
      }
    }

    Pair() throws IOException {
      this(new byte[0]);
    }

    void say(Frame.Type type, int stream, byte[] payload) throws IOException {
      Channels.newOutputStream(guest).write(Frame.of(type, stream, payload).encode());
    }

    @Override
    public void close() throws IOException {
      channel.close();
      guest.close();
    }
  }

  @Property(seed = "1", tries = 30)
  void staleBytesBeforeTheHelloAreSkipped(@ForAll byte[] stale) throws IOException {
    try (var pair = new Pair(stale)) {
      GuestProcess.Output output = pair.process.output(GuestProcess.Pipe.STDOUT, 9);
      pair.say(Frame.Type.DATA, FIRST_STREAM, new byte[] {7});
      assertThat(output.read()).isEqualTo(ByteBuffer.wrap(new byte[] {7}));
    }
  }

  @Property(seed = "1")
  void aFrameSurvivesEncoding(@ForAll Frame.Type type, @ForAll int stream, @ForAll byte[] payload)
      throws IOException {
    Frame frame = Frame.of(type, stream, payload);
    assertThat(Frame.read(new DataInputStream(new ByteArrayInputStream(frame.encode()))))
        .isEqualTo(frame);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ffffffff 00000001 03                   | a frame of 4294967295 bytes
          00010001 00000001 03                   | a frame of 65537 bytes
          00000000 00000001 09                   | a frame of type 9
          00000000 00000001 03                   | data beyond its credit
          00000001 00000005 03 00                | which is not open
          00000000 00000001 02                   | OPEN frame
          00000000 00000002 02                   | an OPEN frame of the wrong size
          00000000 00000001 05                   | an END frame out of place
          00000004 00000001 04 00000001          | credit for data that it never got
          00000001 00000001 06 00                | a result of the wrong size
          00000005 00000001 06 00000000 00       | a result of the wrong size
          """)
  void aBrokenRuleEndsTheChannel(String hex, String reason) throws IOException {
    try (var pair = new Pair()) {
      ChannelStream stream = pair.process.kill();
      pair.guest.write(ByteBuffer.wrap(HexFormat.of().parseHex(hex.replace(" ", ""))));
      assertThatThrownBy(stream::await).isInstanceOf(Violation.class).hasMessageContaining(reason);
      assertThat(pair.channel.isOpen()).isFalse();
    }
  }

  @Test
  void aGuestCannotSendPastItsWindow() throws IOException {
    try (var pair = new Pair()) {
      ChannelStream stream = pair.process.kill();
      for (int sent = 0; sent < Channel.WINDOW; sent += Frame.MAX_DATA) {
        pair.say(Frame.Type.DATA, FIRST_STREAM, new byte[Frame.MAX_DATA]);
      }
      pair.say(Frame.Type.DATA, FIRST_STREAM, new byte[1]);
      assertThatThrownBy(stream::await).hasMessageContaining("beyond its credit");
    }
  }

  @Test
  void theHostSendsNothingPastItsOwnEnd() throws IOException {
    try (var pair = new Pair()) {
      ChannelStream input = pair.process.input(GuestProcess.Pipe.STDIN);
      input.end();
      assertThat(input.write(new byte[] {1})).isFalse();
      pair.process.kill().flush();
      for (Frame.Type type : List.of(Frame.Type.OPEN, Frame.Type.END, Frame.Type.OPEN)) {
        assertThat(Frame.read(pair.heard).type()).isEqualTo(type);
      }
    }
  }

  @Test
  void aGuestCannotSendPastTheOutputLimit() throws IOException {
    try (var pair = new Pair()) {
      GuestProcess.Output output = pair.process.output(GuestProcess.Pipe.STDOUT, 1);
      pair.say(Frame.Type.DATA, FIRST_STREAM, new byte[2]);
      assertThatThrownBy(output::read).hasMessageContaining("past its limit");
    }
  }

  @Test
  void norAnEndlessPath() throws IOException {
    try (var pair = new Pair()) {
      Future<Boolean> listing =
          Waits.start(() -> new GuestFiles(pair.channel, new Account(1, 1, "/")).list(_ -> true));
      assertThat(Frame.read(pair.heard).type()).isEqualTo(Frame.Type.OPEN);
      pair.say(
          Frame.Type.DATA,
          FIRST_STREAM,
          new Payload().u64(0).u64(0).string("a".repeat(5000)).toArray());
      assertThatThrownBy(listing::get).hasMessageContaining("a path of over");
    }
  }

  @Test
  void silenceEndsEveryWait() throws IOException {
    try (var pair = new Pair();
        var _ = pair.channel.within(Duration.ofMillis(50), "answer")) {
      assertThatThrownBy(
              () -> pair.process.input(GuestProcess.Pipe.STDIN).write(new byte[64 << 20]))
          .isInstanceOf(Silence.class);
    }
  }

  @Property(seed = "1")
  void anExitIsPossibleOrRefused(
      @ForAll int signal, @ForAll int code, @ForAll int bits, @ForAll long number) {
    try {
      Exit exit =
          Exit.decode(
              ByteBuffer.allocate(36)
                  .putInt(signal)
                  .putInt(code)
                  .putInt(bits)
                  .putLong(number)
                  .putLong(number)
                  .putLong(number)
                  .flip());
      assertThat(exit.signal()).isBetween(0, 64);
      assertThat(exit.code()).isBetween(0, 255);
      assertThat(exit.wall().toMillis()).isNotNegative();
    } catch (Violation refused) {
      assertThat(refused).hasMessageContaining("impossible");
    }
  }
}
