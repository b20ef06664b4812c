package dev.portfire.vmm;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.portfire.model.Deadline;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A conversation with QEMU's monitor, all of which must end by one deadline. */
final class Qmp implements Closeable {
  private static final int MAX_LINE = 64 << 10;
  private static final ObjectMapper JSON = new ObjectMapper();

  private final SocketChannel socket;
  private final Watchdog watchdog;
  private final InputStream in;
  private String migration = "";

  Qmp(SocketChannel socket, Deadline deadline) {
    this.socket = socket;
    this.watchdog = Watchdog.closing(socket, deadline.left());
    this.in = new BufferedInputStream(Channels.newInputStream(socket));
  }

  void greet() throws IOException {
    execute("qmp_capabilities", Map.of());
  }

  /** Leaves guest memory out of the migration stream if it is in a shared file of its own. */
  void prepareMigration() throws IOException {
    greet();
    execute(
        "migrate-set-capabilities",
        Map.of(
            "capabilities",
            List.of(
                Map.of("capability", "x-ignore-shared", "state", true),
                Map.of("capability", "events", "state", true))));
  }

  JsonNode execute(String command, Map<String, ?> arguments) throws IOException {
    Channels.newOutputStream(socket)
        .write(JSON.writeValueAsBytes(Map.of("execute", command, "arguments", arguments)));
    for (JsonNode message = next(); ; message = next()) {
      if (message.has("return")) {
        return message.get("return");
      }
      if (message.has("error")) {
        throw new IOException(
            "QEMU refused "
                + command
                + ": "
                + Text.printable(message.at("/error/desc").asText(), 300));
      }
    }
  }

  /**
   * Gives QEMU a connection to one of our sockets, under a name. It may make none itself, and the
   * JDK cannot pass descriptors, so this is a conversation of its own.
   */
  static void lend(Path monitor, Path ours, String name, Deadline deadline) throws IOException {
    try (Libc.Descriptor lent = Libc.connect(ours);
        Libc.Descriptor qmp = Libc.connect(monitor)) {
      qmp.send(JSON.writeValueAsString(Map.of("execute", "qmp_capabilities")), lent);
      qmp.send(
          JSON.writeValueAsString(
              Map.of("execute", "getfd", "arguments", Map.of("fdname", name), "id", "lent")),
          lent);
      for (String heard = ""; !heard.contains("\"lent\""); heard += qmp.receive()) {
        if (deadline.hasPassed() || heard.length() > MAX_LINE) {
          throw new IOException("QEMU did not take a socket");
        }
        Waits.sleep(Duration.ofMillis(1));
      }
    }
  }

  void awaitMigration() throws IOException {
    while (!migration.equals("completed")) {
      if (migration.equals("failed")) {
        throw new IOException("QEMU could not transfer the VM's state");
      }
      next();
    }
  }

  private JsonNode next() throws IOException {
    JsonNode message = JSON.readTree(Sockets.readLine(in, MAX_LINE));
    if (message.path("event").asText().equals("MIGRATION")) {
      migration = message.at("/data/status").asText();
    }
    return message;
  }

  @Override
  public void close() throws IOException {
    watchdog.close();
    socket.close();
  }
}
