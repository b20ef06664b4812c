package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.portfire.daemon.Setting;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** The client's work against a stand-in daemon, so that the JVM can cache the classes it loads. */
public final class Rehearsal {
  private static final byte[] EVENTS =
      """
      {"type":"stdout","data_base64":"Cg=="}
      {"type":"result","status":"exited","exit_code":0,"signal":null,"limits_hit":[],"usage":{"wall_ms":1}}
      """
          .getBytes(UTF_8);

  private Rehearsal() {}

  public static void main(String[] arguments) throws IOException {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(EVENTS);
          }
        });
    server.start();
    System.setProperty(Setting.URL.key(), "http://127.0.0.1:" + server.getAddress().getPort());
    System.setProperty(Setting.KEY.key(), "rehearsal");
    System.exit(Main.execute("run", "-c", "print()") | Main.execute("run", "--json", "-c", ""));
  }
}
