package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import dev.portfire.template.Language;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A process to start in a sandbox. */
@Schema(additionalProperties = Schema.False.class, description = "Give one of command and shell.")
public record ProcessRequest(
    @Nullable String id,
    @Schema(description = "An argument list.") @Nullable List<String> command,
    @Schema(description = "A script for bash, in place of command.") @Nullable String shell,
    @Schema(description = "A name or a uid in the guest's /etc/passwd.", defaultValue = "user")
        @Nullable String user,
    @Schema(description = "The user's home by default.") @Nullable String cwd,
    @Nullable Map<String, String> env,
    @Nullable String stdin,
    @Nullable Bytes stdinBase64,
    @Schema(description = "Keeps stdin open for more. A terminal's always is.")
        @Nullable Boolean stdinOpen,
    @Schema(description = "Gives it a terminal of this size.") @Nullable TerminalSize pty,
    @Schema(
            description =
                "Has no limit on its time or output unless one is given. The plain reply comes at"
                    + " once.")
        @Nullable Boolean background,
    @Nullable Long timeoutMs,
    @Nullable Long outputBytes) {

  /** In characters. */
  @Schema(additionalProperties = Schema.False.class)
  public record TerminalSize(
      @Schema(defaultValue = "80") @Nullable Long columns,
      @Schema(defaultValue = "24") @Nullable Long rows) {
    private static final int MOST = 10_000;

    long width() {
      return Refusal.within("columns", columns, 80, 1, MOST);
    }

    long height() {
      return Refusal.within("rows", rows, 24, 1, MOST);
    }
  }

  /** Where to follow a process's output from. */
  @Schema
  public record FollowRequest(
      @Nullable String id,
      @Nullable Long pid,
      @Schema(description = "0 by default; -1 for only what is new.") @Nullable Long stdoutOffset,
      @Nullable Long stderrOffset) {}

  /** Data for a process's stdin. */
  @Schema
  public record StdinRequest(
      @Nullable String id,
      @Nullable Long pid,
      @Schema(description = "Ends stdin after this data.") @Nullable Boolean close) {}

  /** A signal for a process and its group. SIGKILL reaches all its descendants. */
  @Schema(additionalProperties = Schema.False.class)
  public record SignalRequest(
      @Nullable String id,
      @Nullable Long pid,
      @Schema(description = "Its number; 15 by default.") @Nullable Long signal) {}

  /** A terminal's new size. */
  @Schema(additionalProperties = Schema.False.class)
  public record ResizeRequest(
      @Nullable String id, @Nullable Long pid, @Nullable Long columns, @Nullable Long rows) {}

  /** The interpreter is for a script, and is found by its name alone. */
  List<String> words(String interpreter) {
    if ((command == null) == (shell == null)) {
      throw Refusal.invalid(
          "command", "is required, unless there is shell, and cannot be given together with that");
    }
    List<String> words =
        shell != null
            ? List.of(
                interpreter.substring(interpreter.lastIndexOf('/') + 1),
                "-c",
                Fields.string(
                    "shell", new String(Language.BASH.tidy(Bytes.utf8(shell)).array(), UTF_8)))
            : Fields.strings("command", command);
    if (words.isEmpty() || words.getFirst().isEmpty()) {
      throw Refusal.invalid("command", "must begin with a program's name");
    }
    return words;
  }
}
