package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Runs a program here, with a deadline. */
record Shell(int status, String stdout, String stderr) {
  static Shell run(Map<String, String> environment, String stdin, String... command) {
    try {
      Process process = builder(environment, command).start();
      try (var _ = new Watchdog(Duration.ofMinutes(20), process::destroyForcibly)) {
        var _ =
            Waits.start(
                () -> {
                  try (OutputStream in = process.getOutputStream()) {
                    in.write(stdin.getBytes(UTF_8));
                  }
                  return stdin;
                });
        Future<byte[]> errors = Waits.start(process.getErrorStream()::readAllBytes);
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        return new Shell(process.waitFor(), output, new String(errors.get(), UTF_8));
      }
    } catch (IOException | InterruptedException | ExecutionException e) {
      throw new AssertionError(e);
    }
  }

  /** None of the developer's own settings gets through, but for where builds come from. */
  static ProcessBuilder builder(Map<String, String> environment, String... command) {
    var builder = new ProcessBuilder(command);
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.matches("PORTFIRE_(?!CACHE|DEBIAN_MIRROR|KERNEL).*"));
    builder
        .environment()
        .put("PORTFIRE_ISOLATION_ENABLED", Host.IS_LAB ? "microvm,microvm-unjailed" : "emulated");
    builder.environment().put("PORTFIRE_CONFIG", "/dev/null");
    builder.environment().putAll(environment);
    return builder;
  }

  String succeeded() {
    assertThat(status).as("exit status, after: %s%s", stdout, stderr).isZero();
    return stdout.strip();
  }

  static String quote(String word) {
    return "'" + word.replace("'", "'\\''") + "'";
  }
}
