package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Text;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Times a process that must print 1. */
final class Stopwatch {
  /** The shell does the timing, since starting a process from Java costs a millisecond or two. */
  private static final String SCRIPT =
      "a=$EPOCHREALTIME; \"$@\" || exit; b=$EPOCHREALTIME; echo $((${b/[.,]} - ${a/[.,]}))";

  private Stopwatch() {}

  static double milliseconds(List<String> command, UnaryOperator<ProcessBuilder> setUp)
      throws IOException {
    Process process =
        setUp
            .apply(
                new ProcessBuilder(
                    Stream.concat(Stream.of("bash", "-c", SCRIPT, "-"), command.stream()).toList()))
            .redirectErrorStream(true)
            .start();
    process.getOutputStream().close();
    try (InputStream in = process.getInputStream();
        var _ = new Watchdog(Duration.ofMinutes(2), process::destroyForcibly)) {
      String output = new String(in.readAllBytes(), UTF_8);
      if (!output.matches("1\n[0-9]+\n")) {
        throw new IOException(command.getFirst() + " printed " + Text.quote(output));
      }
      return Long.parseLong(output.substring(2).strip()) / 1e3;
    }
  }
}
