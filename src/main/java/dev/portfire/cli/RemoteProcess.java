package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.model.Deadline;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A process in a sandbox, joined to this one's streams. It finds its place again when the daemon is
 * restarted.
 */
final class RemoteProcess {
  private static final Duration FOR_THE_DAEMON = Duration.ofMinutes(2);

  private final RemoteService daemon;
  private final String processes;
  private final Terminal terminal;
  private final Map<String, Long> offsets = new HashMap<>(Map.of("stdout", 0L, "stderr", 0L));
  private volatile long pid;
  private volatile boolean ended;

  RemoteProcess(RemoteService daemon, String sandbox, Terminal terminal) {
    this.daemon = daemon;
    this.processes = SandboxesCommand.path(sandbox) + "/processes";
    this.terminal = terminal;
  }

  /** Returns the exit status. If we are ended first, it gets the signal. */
  int run(Map<String, ?> request, int signal, Runnable onStart) throws IOException {
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  if (pid != 0 && !ended) {
                    tryTo("signal", Map.of("signal", signal));
                  }
                }));
    return follow(daemon.open("POST", processes, request), onStart);
  }

  int attach(long running) throws IOException {
    pid = running;
    return follow(reopen(), () -> {});
  }

  private InputStream reopen() throws IOException {
    return daemon.open(
        "GET",
        processes + "/" + pid + "/output",
        Trees.of("stdout_offset", offsets.get("stdout"), "stderr_offset", offsets.get("stderr")));
  }

  private int follow(InputStream first, Runnable onStart) throws IOException {
    for (InputStream events = first; ; events = reconnect()) {
      try {
        Optional<Map<String, Object>> result = read(events, onStart);
        if (result.isPresent()) {
          ended = true;
          return Ending.report(result.get(), Main::say);
        }
      } catch (Terminal.ReaderGone e) {
        return Ending.SIGNALLED + Ending.SIGPIPE;
      }
      if (pid == 0) {
        throw new IOException("the daemon hung up, and the process may have started");
      }
    }
  }

  private InputStream reconnect() throws IOException {
    for (var deadline = Deadline.in(FOR_THE_DAEMON); ; ) {
      Waits.sleep(Duration.ofMillis(500));
      try {
        return reopen();
      } catch (IOException e) {
        if (deadline.hasPassed()
            || (e instanceof RemoteService.Refused refused && !refused.mayPass())) {
          throw new IOException(
              "cannot follow the process " + pid + " further: " + Text.cause(e), e);
        }
      }
    }
  }

  /** Empty if the stream broke. */
  private Optional<Map<String, Object>> read(InputStream events, Runnable onStart)
      throws IOException {
    var lines = new BufferedReader(new InputStreamReader(events, UTF_8));
    for (Map<String, Object> event; (event = next(lines)) != null; ) {
      String type = String.valueOf(event.get("type"));
      switch (type) {
        case "started" -> {
          if (pid == 0) {
            pid = Trees.number(event, "pid");
            onStart.run();
          }
        }
        case "stdout", "stderr" -> {
          byte[] data = Base64.getDecoder().decode(String.valueOf(event.get("data_base64")));
          terminal.show(type, data);
          offsets.put(type, Trees.number(event, "offset") + data.length);
        }
        case "gap" ->
            Main.say(Trees.number(event, "bytes") + " bytes of its output are no longer kept");
        case "result" -> {
          return Optional.of(Trees.read(Trees.line(requireNonNull(event.get("result")))));
        }
        case "error" -> {
          var refused = new RemoteService.Refused(event);
          if (!refused.mayPass()) {
            throw refused;
          }
        }
        default -> {} // a newer daemon's
      }
    }
    return Optional.empty();
  }

  private static @Nullable Map<String, Object> next(BufferedReader lines) {
    try {
      String line = lines.readLine();
      return line == null ? null : Trees.read(line);
    } catch (IOException broken) {
      return null;
    }
  }

  /** It is tried again only while nothing can have been sent. */
  boolean write(byte[] data, boolean close) throws IOException {
    for (var deadline = Deadline.in(FOR_THE_DAEMON); ; ) {
      try {
        return daemon.writeStdin(processes + "/" + pid, data, close);
      } catch (IOException e) {
        if (deadline.hasPassed() || !(e.getCause() instanceof ConnectException)) {
          throw e;
        }
      }
    }
  }

  /** Returns whether it worked. */
  boolean tryTo(String verb, Map<String, ?> fields) {
    try {
      daemon.call("POST", processes + "/" + pid + "/" + verb, fields);
      return true;
    } catch (IOException e) {
      return false;
    }
  }
}
