package dev.portfire.vmm;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.portfire.model.Deadline;
import dev.portfire.model.Text;
import dev.portfire.model.Watchdog;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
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

  /** Leaves guest memory out of the migration stream, since it is in a file of its own. */
  void prepareMigration() throws IOException {
    execute("qmp_capabilities", Map.of());
    execute(
        "migrate-set-capabilities",
        Map.of(
            "capabilities",
            List.of(
                Map.of("capability", "x-ignore-shared", "state", true),
                Map.of("capability", "events", "state", true))));
  }

  void execute(String command, Map<String, ?> arguments) throws IOException {
    Channels.newOutputStream(socket)
        .write(JSON.writeValueAsBytes(Map.of("execute", command, "arguments", arguments)));
    for (JsonNode message = next(); !message.has("return"); message = next()) {
      if (message.has("error")) {
        throw new IOException(
            "QEMU refused "
                + command
                + ": "
                + Text.printable(message.at("/error/desc").asText(), 300));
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
