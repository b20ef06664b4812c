package dev.portfire.vmm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Undo;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;

/** Unix sockets at paths of any length. */
final class Sockets {
  private Sockets() {}

  static SocketChannel connect(Path path) throws IOException {
    try (Libc.Descriptor socket = Libc.pin(path)) {
      return SocketChannel.open(UnixDomainSocketAddress.of(socket.path()));
    }
  }

  static ServerSocketChannel listen(Path directory, String name) throws IOException {
    try (var undo = new Undo();
        Libc.Descriptor parent = Libc.pin(directory)) {
      ServerSocketChannel listener =
          undo.own(ServerSocketChannel.open(StandardProtocolFamily.UNIX));
      return undo.keep(listener.bind(UnixDomainSocketAddress.of(parent.path().resolve(name))));
    }
  }

  /** One line, without its end. It reads no further than that, unless the stream buffers. */
  static String readLine(InputStream in, int limit) throws IOException {
    var line = new ByteArrayOutputStream();
    for (int next; (next = in.read()) != '\n'; line.write(next)) {
      if (next < 0) {
        throw new EOFException("the connection was closed");
      }
      if (line.size() == limit) {
        throw new IOException("a line is over " + limit + " bytes");
      }
    }
    return line.toString(UTF_8).strip();
  }
}
