package dev.portfire.gate;

import dev.portfire.model.Undo;
import java.io.Closeable;
import java.net.Socket;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;

/** What has been dialled for one purpose, and is closed with it. Any thread may close it. */
final class Sockets implements Closeable {
  private final List<Socket> open = new ArrayList<>();
  private boolean closed;

  synchronized Socket open() throws SocketException {
    if (closed) {
      throw new SocketException("the run or the call is over");
    }
    open.removeIf(Socket::isClosed);
    open.add(new Socket(java.net.Proxy.NO_PROXY));
    return open.getLast();
  }

  @Override
  public synchronized void close() {
    closed = true;
    open.forEach(Undo::quietly);
  }
}
