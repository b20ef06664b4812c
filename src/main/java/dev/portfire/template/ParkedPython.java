package dev.portfire.template;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Account;
import dev.portfire.channel.Agent;
import dev.portfire.channel.GuestFiles;
import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The host's half of rootfs/runners/usercustomize.py: a real {@code python3 main.py} that has done
 * its start-up and waits for its source.
 */
public final class ParkedPython {
  private static final String DIRECTORY = "/tmp/.park";
  private static final Bytes RUNNER = Parking.runner("usercustomize.py");
  private static final Bytes QUICK_EXIT = Parking.runner("quickexit.py");

  /** The source passes through the interpreter's memory, which counts against the program's. */
  private static final int MAX_SOURCE = 256 << 10;

  /** What the loader, libc or Python reads while starting. */
  private static final Pattern READ_AT_START =
      Pattern.compile(
          "(_*PY|LC_|LD_|MALLOC_|GLIBC_|GCONV_).*|LANG|LANGUAGE|LOCPATH|TZ|TZDIR|HOME|PATH");

  /** What the libraries that are worth loading ahead read as they are imported. */
  private static final Pattern READ_AT_IMPORT =
      Pattern.compile("(NUMPY|NPY|OMP|OPENBLAS|PANDAS|OPENSSL|SSL|XDG)_.*|MPL.*|MATPLOTLIB.*");

  private ParkedPython() {}

  public static String fingerprint() {
    return Digests.of(
        new String(RUNNER.array(), UTF_8)
            + new String(QUICK_EXIT.array(), UTF_8)
            + Template.environment(Map.of()));
  }

  /** The base template's. */
  public static void park(Agent agent, GuestProcess process) throws IOException {
    park(agent, process, Traits.BASE);
  }

  public static void park(Agent agent, GuestProcess process, Traits traits) throws IOException {
    Toolchain python = traits.parked().orElseThrow();
    agent
        .files(new Account(traits.uid(), traits.gid(), "/"))
        .write(
            List.of(
                new GuestFiles.Upload(DIRECTORY.substring(1) + "/usercustomize.py", RUNNER, false),
                new GuestFiles.Upload(DIRECTORY.substring(1) + "/quickexit.py", QUICK_EXIT, false),
                new GuestFiles.Upload(
                    DIRECTORY.substring(1) + "/preload",
                    Bytes.utf8(String.join(" ", python.preload())),
                    false)),
            null);
    process
        .spawn(
            traits.account(),
            python.run(),
            traits.environment(Map.of("PYTHONPATH", DIRECTORY)),
            false)
        .await();
    Parking.expect("Python", process, "\0");
  }

  /** Has a copy of the interpreter run a program, and leave nothing behind. */
  public static void rehearse(GuestProcess process) throws IOException {
    try (var control = process.input(GuestProcess.Pipe.CONTROL)) {
      control.write(new byte[] {'r'});
      Parking.expect("Python", process, "42 a\n\0");
    }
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

  /** Whether the modules that it has imported would have come out the same in a fresh start. */
  public static boolean canKeep(
      List<String> preloaded, Map<String, String> variables, List<GuestFiles.Upload> files) {
    return preloaded.isEmpty()
        || (variables.keySet().stream().noneMatch(READ_AT_IMPORT.asMatchPredicate())
            && files.stream()
                .map(file -> file.path().split("[./]", 2)[0])
                .noneMatch(name -> preloaded.contains(name) || name.equals("matplotlibrc")));
  }

  /** What to send on its control pipe. */
  public static byte[] wakeWith(
      Bytes source, List<String> arguments, Map<String, String> variables) {
    byte[] header = Parking.commandLine(arguments, variables);
    return ByteBuffer.allocate(header.length + source.length())
        .put(header)
        .put(source.array())
        .array();
  }
}
