package dev.portfire.cli;

import dev.portfire.model.Chore;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "shell",
    header = "Opens a terminal in a sandbox.",
    description = "Without an ID it makes a sandbox, and kills that at the end.%n")
final class ShellCommand implements Callable<Integer> {
  private static final int SIGHUP = 1;

  @Parameters(arity = "0..1", paramLabel = "ID")
  @Nullable String id;

  @Mixin ExecCommand.Identity identity = new ExecCommand.Identity();

  @Override
  public Integer call() throws IOException {
    Tty tty =
        Tty.ofStdin()
            .orElseThrow(
                () ->
                    new SetupException(
                        "stdin is not a terminal. For a script, use: portfire exec"));
    RemoteService daemon = RemoteService.require();
    String sandbox = id != null ? id : borrow(daemon);
    var terminal = new Terminal(Optional.of(System.in), false);
    var process = new RemoteProcess(daemon, sandbox, terminal);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> Undo.quietly(tty)));
    try (tty) {
      Map<String, Integer> size = tty.size();
      return process.run(
          identity.with(
              "command",
              List.of("sh", "-c", "exec \"$SHELL\" -il"),
              "background",
              true,
              "pty",
              size),
          SIGHUP,
          () -> {
            Undo.quietly(tty::makeRaw);
            terminal.forwardInput((data, close) -> type(process, data, close));
            var told = new AtomicReference<>(size);
            var _ =
                Chore.every(
                    Duration.ofMillis(200),
                    "resizing the terminal",
                    () -> {
                      Map<String, Integer> now = tty.size();
                      if (!now.equals(told.get()) && process.tryTo("resize", now)) {
                        told.set(now);
                      }
                    });
          });
    }
  }

  /** Keys that are pressed while the daemon is away are lost, and the shell goes on. */
  private static boolean type(RemoteProcess process, byte[] keys, boolean close) {
    try {
      process.write(keys, close);
    } catch (IOException e) {
      System.err.print('\007');
    }
    return true;
  }

  /** Should we be killed, it ends a minute after our connection does. */
  private String borrow(RemoteService daemon) throws IOException {
    Map<String, Object> made =
        daemon.call(
            "POST",
            "/v1/sandboxes",
            Trees.of("idle_ms", 60_000, "root", Objects.equals(identity.user, "root")));
    String path = SandboxesCommand.path(String.valueOf(made.get("id")));
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  try {
                    daemon.call("DELETE", path, Map.of());
                  } catch (IOException e) {
                    // It is dead already, or will soon be idle.
                  }
                }));
    var _ =
        Chore.every(
            Duration.ofMillis(Trees.number(made, "ttl_ms") / 3),
            "extending the sandbox",
            () -> daemon.call("POST", path, Trees.of("ttl_ms", made.get("ttl_ms"))));
    return String.valueOf(made.get("id"));
  }
}
