package dev.portfire.cli;

import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The entry point, and how failures are told. */
public final class Main {
  /** The exit status for every failure of our own, so that it is not taken for the program's. */
  static final int FAILURE = 125;

  /** A logger that nobody holds is collected, and forgets its level. */
  private static @Nullable Logger ours;

  private Main() {}

  public static void main(String[] arguments) {
    System.exit(execute(arguments));
  }

  /** The JVM can't cache picocli's classes, so it takes half of a client's time when it is used. */
  static int execute(String... arguments) {
    Optional<RunCommand> plain = RunCommand.withoutOptions(List.of(arguments));
    try {
      return plain.isPresent() ? plain.get().call() : Commands.execute(arguments);
    } catch (IOException | InterruptedException | RuntimeException e) {
      return fail(e);
    }
  }

  static int fail(Exception failure) {
    return switch (failure) {
      case Refusal refusal -> fail(Advice.addTo(refusal.code().word(), refusal.getMessage()));
      case IOException _, SetupException _, InvalidPathException _ -> fail(Text.cause(failure));
      default ->
          fail("internal error: " + failure + " at " + Arrays.toString(failure.getStackTrace()));
    };
  }

  static int fail(String message) {
    say(message);
    return FAILURE;
  }

  /** Our own lines only: without Quarkus, its libraries complain of its absence. */
  static void logToStderr() {
    System.setProperty("java.util.logging.SimpleFormatter.format", "portfire: %5$s%6$s%n");
    Logger.getLogger("").setLevel(Level.OFF);
    ours = Logger.getLogger("dev.portfire");
    ours.setLevel(Level.INFO);
  }

  static void say(String message) {
    System.err.println("portfire: " + message);
  }
}
