package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Disk;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The client's work against a stand-in daemon, so that the JVM can cache the classes it loads. */
public final class Rehearsal {
  private static final byte[] EVENTS =
      """
      {"type":"stdout","data_base64":"Cg=="}
      {"type":"result","status":"exited","exit_code":0,"signal":null,"limits_hit":[],"usage":{"wall_ms":1}}
      """
          .getBytes(UTF_8);

  private Rehearsal() {}

  /** One class that the cache lacks costs the opening of the whole jar. */
  private static void findNoDaemon() throws IOException {
    Path home = Files.createTempDirectory(Path.of("."), "rehearsal");
    try {
      System.setProperty(Setting.HOME.key(), home.toAbsolutePath().toString());
      Disk.lock(home.resolve("daemon.lock"), Duration.ZERO).close();
      var _ = Settings.ofProcess().home().daemon();
      var _ = Trust.inExactly(home.resolve("daemon.crt"));
    } finally {
      Disk.removeTree(home);
    }
  }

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
    findNoDaemon();
    System.setProperty(Setting.URL.key(), "http://127.0.0.1:" + server.getAddress().getPort());
    System.setProperty(Setting.KEY.key(), "rehearsal");
    System.exit(Main.execute("run", "-c", "print()") | Main.execute("run", "--json", "-c", ""));
  }
}
