package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.util.Base64;
import java.util.List;

/**
 * The operator's proxy. Every connection through it is a CONNECT.
 *
 * @param resolves whether it is given names, and so must keep private addresses out by itself
 */
record Detour(URI proxy, List<Target> bypass, boolean resolves) {
  private static final int MAX_REPLY = 16 << 10;

  /** The proxy's loopback is not the one that was granted. */
  boolean isFor(Destination to) {
    return (to.address() == null || !to.address().isLoopbackAddress())
        && bypass.stream().noneMatch(target -> target.matches(to));
  }

  int port() {
    return proxy.getPort() < 0 ? 80 : proxy.getPort();
  }

  void tunnel(Socket socket, Destination to) throws IOException {
    HttpHead request = new HttpHead("CONNECT " + to + " HTTP/1.1").add("Host", to.toString());
    if (proxy.getUserInfo() != null) {
      request.add(
          "Proxy-Authorization",
          "Basic " + Base64.getEncoder().encodeToString(proxy.getUserInfo().getBytes(UTF_8)));
    }
    socket.getOutputStream().write(request.bytes());
    // Byte by byte, since the server's own words may follow at once.
    var reply = new StringBuilder();
    while (reply.indexOf("\n\r\n", Math.max(0, reply.length() - 3)) < 0) {
      int next = socket.getInputStream().read();
      if (next < 0 || reply.length() == MAX_REPLY) {
        throw new IOException("the operator's proxy gave no proper answer");
      }
      reply.append((char) next);
    }
    int status = new HttpHead(reply.substring(0, reply.indexOf("\n")).strip()).status();
    if (status / 100 != 2) {
      throw new IOException("the operator's proxy answered " + status);
    }
  }

  /** The address holds a password. */
  @Override
  public String toString() {
    return "the proxy at " + proxy.getHost();
  }
}
