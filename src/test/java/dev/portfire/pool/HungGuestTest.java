package dev.portfire.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.portfire.channel.GuestFiles;
import dev.portfire.model.Bytes;
import dev.portfire.model.Deadline;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Waits;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.Sandbox;
import dev.portfire.template.Traits;
import dev.portfire.vmm.Vm;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/**
 * A VM that hangs while a run waits for it gets the wait for an answer, not for a boot or a load.
 */
class HungGuestTest {
  private static final Limits LIMITS = new Limits(30_000, 30_000, 256, 50, 50, 128, 1 << 20);
  private static final Patience PATIENCE = new Patience(1);

  /** Says hello, grants so many requests, and then says nothing. */
  private record Hanging(int answers) implements Vm {
    private static final byte HELLO = 1;
    private static final byte OPEN = 2;
    private static final byte CLOSE = 6;

    @Override
    public SocketChannel connect(Deadline deadline) throws IOException {
      try (ServerSocketChannel listener =
          ServerSocketChannel.open()
              .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
        SocketChannel host = SocketChannel.open(listener.getLocalAddress());
        SocketChannel guest = listener.accept();
        var _ = Waits.start(() -> serve(guest));
        return host;
      }
    }

    private long serve(SocketChannel guest) throws IOException {
      try (var in = new DataInputStream(Channels.newInputStream(guest))) {
        for (int opened = 0; opened <= answers; ) {
          byte[] payload = new byte[in.readInt()];
          int stream = in.readInt();
          byte type = in.readByte();
          in.readFully(payload);
          if (type == HELLO) {
            say(guest, stream, HELLO, ByteBuffer.wrap(payload).putInt(20, -1).array());
          } else if (type == OPEN && opened++ < answers) {
            say(guest, stream, CLOSE, new byte[4]);
          }
        }
        return in.transferTo(OutputStream.nullOutputStream());
      }
    }

    private static void say(SocketChannel guest, int stream, byte type, byte[] payload)
        throws IOException {
      guest.write(
          ByteBuffer.allocate(9 + payload.length)
              .putInt(payload.length)
              .putInt(stream)
              .put(type)
              .put(payload)
              .flip());
    }

    @Override
    public String id() {
      return "hanging";
    }

    @Override
    public void limitCpu(long percent) {}

    @Override
    public boolean isRunning() {
      return true;
    }

    @Override
    public IOException explain(IOException failure) {
      return failure;
    }

    @Override
    public void close() {}
  }

  private static Future<Throwable> leaseAndPrepare(int answers) {
    var program =
        new Program(
            new Program.Command(List.of("cat", "a")),
            List.of(),
            Map.of(),
            List.of(new GuestFiles.Upload("a", Bytes.utf8("small"), false)));
    return Waits.start(
        () ->
            catchThrowable(
                () -> {
                  try (Guest guest =
                      Guest.connect(
                          new Hanging(answers),
                          Shape.of(LIMITS),
                          Traits.BASE,
                          Start.RESTORED,
                          LIMITS,
                          PATIENCE)) {
                    new Sandbox(guest, PATIENCE).prepare(program, LIMITS);
                  }
                }));
  }

  @Test
  void afterItsHelloOrBeforeSmallFiles() throws Exception {
    Future<Throwable> afterHello = leaseAndPrepare(0);
    Future<Throwable> beforeFiles = leaseAndPrepare(1);
    assertThat(afterHello.get()).hasMessageContaining("did not get ready within 20000 ms");
    assertThat(beforeFiles.get()).hasMessageContaining("the program's files within 20000 ms");
  }
}
