package dev.portfire.template;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.channel.Account;
import dev.portfire.channel.Agent;
import dev.portfire.channel.GuestFiles;
import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The host's half of rootfs/runners/usercustomize.py: a real {@code python3 main.py} that has done
 * its start-up and waits for its source.
 */
public final class ParkedPython {
  private static final String DIRECTORY = "/tmp/.park";
  private static final Bytes RUNNER = loadRunner();

  /** The source passes through the interpreter's memory, which counts against the program's. */
  private static final int MAX_SOURCE = 256 << 10;

  /** What the loader, libc or Python reads while starting. */
  private static final Pattern READ_AT_START =
      Pattern.compile(
          "(_*PY|LC_|LD_|MALLOC_|GLIBC_|GCONV_).*|LANG|LANGUAGE|LOCPATH|TZ|TZDIR|HOME|PATH");

  private ParkedPython() {}

  private static Bytes loadRunner() {
    try (InputStream in = ParkedPython.class.getResourceAsStream("/runners/usercustomize.py")) {
      return Bytes.wrap(requireNonNull(in).readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static String fingerprint() {
    return Digests.of(new String(RUNNER.array(), UTF_8) + Template.environment(Map.of()));
  }

  public static void park(Agent agent, GuestProcess process) throws IOException {
    agent
        .files(new Account(Template.USER.uid(), Template.USER.gid(), "/"))
        .write(
            List.of(
                new GuestFiles.Upload(DIRECTORY.substring(1) + "/usercustomize.py", RUNNER, false)),
            null);
    process
        .spawn(
            Template.USER,
            Language.PYTHON.command(),
            Template.environment(Map.of("PYTHONPATH", DIRECTORY)),
            false)
        .await();
    expect(process, "\0");
  }

  /** Has a copy of the interpreter run a program, and leave nothing behind. */
  public static void rehearse(GuestProcess process) throws IOException {
    try (var control = process.input(GuestProcess.Pipe.CONTROL)) {
      control.write(new byte[] {'r'});
      expect(process, "42 a\n\0");
    }
  }

  private static void expect(GuestProcess process, String expected) throws IOException {
    if (!read(process, GuestProcess.Pipe.STDOUT).equals(expected)) {
      process.kill();
      throw new IOException(
          "Python did not park: " + Text.quote(read(process, GuestProcess.Pipe.STDERR)));
    }
  }

  /** Up to a NUL, or the end. */
  private static String read(GuestProcess process, GuestProcess.Pipe pipe) throws IOException {
    var text = new StringBuilder();
    try (var output = process.output(pipe, 4096)) {
      for (ByteBuffer data; text.indexOf("\0") < 0 && (data = output.read()) != null; ) {
        text.append(UTF_8.decode(data));
      }
    }
    return text.toString();
  }

  /** Whether nothing here would have made a fresh interpreter start differently. */
  public static boolean canRun(
      Bytes source, Map<String, String> variables, List<GuestFiles.Upload> files) {
    return source.length() <= MAX_SOURCE
        && !new String(source.array(), ISO_8859_1)
            .contains("PK\5\6") // Python runs zip archives too
        && variables.keySet().stream().noneMatch(READ_AT_START.asMatchPredicate())
        && files.stream().noneMatch(file -> file.path().startsWith(".local/"));
  }

  /** What to send on its control pipe. */
  public static byte[] wakeWith(
      Bytes source, List<String> arguments, Map<String, String> variables) {
    List<String> strings =
        new ArrayList<>(
            List.of(Integer.toString(arguments.size()), Integer.toString(variables.size())));
    strings.addAll(arguments);
    variables.forEach((name, value) -> strings.add(name + "=" + value));
    byte[] header = (String.join("\0", strings) + "\0").getBytes(UTF_8);
    return ByteBuffer.allocate(header.length + source.length())
        .put(header)
        .put(source.array())
        .array();
  }
}
