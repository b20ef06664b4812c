package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Deadline;
import dev.portfire.model.Ids;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

@Command(
    name = "mcp",
    header = "Serves the Model Context Protocol on stdin and stdout.",
    description =
        "Passes each message to the daemon at PORTFIRE_URL, or to the home's own. If there is"
            + " none, it starts one, which ends when this does.")
final class McpCommand implements Callable<Integer> {
  private static final Duration START_WAIT = Duration.ofMinutes(2);

  /** For the answers that are under way when the input ends. The others' tasks are cancelled. */
  private static final Duration LAST_ANSWERS = Duration.ofSeconds(5);

  /** Ours fails at once if another client is starting one too. */
  private static final int LOOKS_FOR_ANOTHER = 200;

  private static final int MAX_AT_ONCE = 256;

  private final String session = Ids.next();
  private final Semaphore room = new Semaphore(MAX_AT_ONCE);
  private final Set<Object> unanswered = ConcurrentHashMap.newKeySet();
  private final PrintStream out =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);

  @Override
  public Integer call() throws IOException, InterruptedException {
    Settings settings = Settings.ofProcess();
    daemon(settings);
    var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      String message = line.replaceFirst("^\ufeff", "");
      if (!message.isBlank()) {
        take(settings, message);
      }
    }
    var _ = room.tryAcquire(MAX_AT_ONCE, LAST_ANSWERS.toSeconds(), TimeUnit.SECONDS);
    return 0;
  }

  private void take(Settings settings, String message) throws IOException, InterruptedException {
    Map<String, Object> fields;
    try {
      fields = Trees.read(message);
    } catch (IOException malformed) {
      out.println(failure(null, -32700, "the line is not one JSON object"));
      return;
    }
    Object id = fields.containsKey("method") ? fields.get("id") : null;
    if (id != null) {
      unanswered.add(id);
    }
    if (Objects.equals(fields.get("method"), "notifications/cancelled")
        && fields.get("params") instanceof Map<?, ?> params
        && params.get("requestId") != null) {
      unanswered.remove(params.get("requestId"));
    }
    room.acquire();
    var _ =
        Waits.start(
            () -> {
              try {
                String reply = relay(settings, id, message);
                if (id != null && unanswered.remove(id)) {
                  out.println(reply.strip());
                }
                return reply;
              } finally {
                room.release();
              }
            });
  }

  private String relay(Settings settings, @Nullable Object id, String message) throws IOException {
    try {
      return daemon(settings)
          .relay("/mcp", Map.of("Mcp-Session-Id", session), message.getBytes(UTF_8));
    } catch (IOException | SetupException e) {
      return failure(id, -32603, Text.cause(e));
    }
  }

  private static String failure(@Nullable Object id, int code, String message) {
    ObjectNode reply =
        JsonNodeFactory.instance.objectNode().put("jsonrpc", "2.0").putPOJO("id", id);
    reply.putObject("error").put("code", code).put("message", message);
    return reply.toString();
  }

  /** Looked for each time, since one that another client started ends with that. */
  private synchronized RemoteService daemon(Settings settings) throws IOException {
    Optional<RemoteService> found = RemoteService.find(settings);
    if (found.isPresent()) {
      return found.get();
    }
    String launcher =
        settings
            .text(Setting.LAUNCHER)
            .orElseThrow(() -> new SetupException("no daemon is running. Start one"));
    var builder = new ProcessBuilder(launcher, "serve", "--listen", "127.0.0.1:0");
    builder.environment().putIfAbsent(Setting.PORTS_LISTEN.variable(), "off");
    Process own =
        builder
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(own::destroy));
    int looks = 0;
    for (var deadline = Deadline.in(START_WAIT);
        found.isEmpty();
        found = RemoteService.find(settings)) {
      if (deadline.hasPassed() || (!own.isAlive() && ++looks > LOOKS_FOR_ANOTHER)) {
        throw new SetupException("no daemon could be started. Its own words are above");
      }
      Waits.sleep(Duration.ofMillis(50));
    }
    return found.get();
  }
}
