package dev.portfire.channel;

import dev.portfire.model.Shape;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/** A Jazzer target: any bytes from a guest end in a result or an {@link IOException}. */
public final class FrameFuzzer {
  private FrameFuzzer() {}

  /**
   * Frames go to one stream, whatever they name. The first byte picks what the host wants of it.
   */
  public static void fuzzerTestOneInput(byte[] bytes) throws IOException {
    var in = new DataInputStream(new ByteArrayInputStream(bytes));
    int wanted = in.read();
    try (var channel = new Channel(SocketChannel.open(StandardProtocolFamily.UNIX))) {
      var stream = new ChannelStream(channel, 1, Operation.START);
      try {
        while (in.available() > 0) {
          stream.receive(Frame.read(in));
        }
      } catch (IOException broken) {
        channel.fail(broken);
      }
      channel.close();
      consume(wanted, stream);
    }
  }

  private static void consume(int wanted, ChannelStream stream) {
    try {
      if (wanted % 2 == 0) {
        Exit exit = Exit.of(stream).within(Duration.ofSeconds(1), new Shape(256, 1));
        if (exit.cpu().toMillis() > 1000 || exit.wall().isNegative() || exit.code() > 255) {
          throw new AssertionError(exit);
        }
      }
      for (var records = new Records(stream); records.hasMore(); ) {
        records.bytes((int) (records.u64() & 0xff));
        records.string(16);
      }
      stream.await();
    } catch (IOException refused) {
      // As it should be.
    }
  }
}
