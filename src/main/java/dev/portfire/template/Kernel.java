package dev.portfire.template;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Jobs;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.logging.Logger;
import java.util.stream.Stream;

/** What runs a context's cells in a guest: the host's half of rootfs/runners/cells. */
public enum Kernel implements Word {
  PYTHON("exec python3 \"$0/cellpython.py\" \"$@\""),
  JAVASCRIPT("exec node \"$0/cellnode.js\" 3<&0 </dev/null"),
  TYPESCRIPT("exec node \"$0/cellnode.js\" typescript 3<&0 </dev/null"),
  BASH("exec bash \"$0/cellbash.sh\"");

  /** The label of a Python that waits in a snapshot. It is no JSON, so it is in no listing. */
  public static final String PARKED = "parked interpreter";

  private static final String DIRECTORY = "/run/portfire/cells";
  private static final int MAX_COMPLAINT = 1000;
  private static final List<String> FILES =
      List.of(
          "cellwire.py",
          "cellforms.py",
          "cellcharts.py",
          "cellshell.py",
          "cellpython.py",
          "cellnode.js",
          "cellbash.sh");

  private final String script;

  Kernel(String script) {
    this.script = script;
  }

  /** By its name or its usual short one, in any letter case. */
  public static Kernel of(String language) {
    String name = language.toLowerCase(Locale.ROOT);
    String whole = Shipped.languageOf("." + name).orElse(name);
    return Arrays.stream(values())
        .filter(kernel -> kernel.word().equals(whole))
        .findFirst()
        .orElseThrow(
            () -> Template.unknown(language, Arrays.stream(values()).map(Kernel::word).toList()));
  }

  public List<String> command() {
    return List.of("sh", "-c", script, DIRECTORY);
  }

  public static String fingerprint() {
    return Digests.of(
        FILES.stream().map(file -> new String(source(file).array(), UTF_8)).collect(joining()));
  }

  private static Bytes source(String file) {
    return Parking.runner("cells/" + file);
  }

  /** Before one is started. */
  public static void install(Agent agent) throws IOException {
    List<ChannelStream> steps = new ArrayList<>();
    for (String file : FILES) {
      steps.add(agent.shadow(DIRECTORY + "/" + file, "", source(file)));
    }
    steps.add(agent.shadow(DIRECTORY + "/__pycache__", "", Bytes.EMPTY));
    for (ChannelStream step : steps) {
      step.await();
    }
  }

  /** A template asks for a parked one by having IPython among the modules that it preloads. */
  private static List<String> preloadOf(Traits traits) {
    return traits
        .parked()
        .map(Toolchain::preload)
        .filter(all -> all.contains("IPython"))
        .orElse(List.of());
  }

  /** In a writable guest that is about to be saved. */
  public static void park(Agent agent, Traits traits) throws IOException {
    if (preloadOf(traits).isEmpty()) {
      return;
    }
    install(agent);
    agent.sudo(Agent.Sudo.LATER).await();
    int pid =
        agent
            .jobs()
            .start(
                new Jobs.Launch(
                    traits.account(),
                    Stream.concat(PYTHON.command().stream(), preloadOf(traits).stream()).toList(),
                    traits.environment(Map.of()),
                    0,
                    0,
                    Duration.ZERO,
                    Long.MAX_VALUE,
                    PARKED));
    agent.sudo(Agent.Sudo.OFF).await();
    String complaint = "";
    try (Jobs.Follower output = agent.jobs().follow(pid, 0, 0)) {
      for (Jobs.Piece piece; (piece = output.read()) != null; ) {
        complaint += UTF_8.decode(piece.data());
        if (complaint.endsWith("\0")) {
          return;
        }
        complaint = complaint.substring(Math.max(0, complaint.length() - MAX_COMPLAINT));
      }
    }
    Logger.getLogger(Kernel.class.getName())
        .warning(
            "IPython did not park, so each context starts its own: "
                + Text.printable(complaint, MAX_COMPLAINT));
  }

  /** Whether a parked one can stand in for a fresh Python with this whole environment. */
  public static boolean canWake(Traits traits, Map<String, String> environment) {
    Map<String, String> news = new HashMap<>(environment);
    news.entrySet().removeAll(traits.environment(Map.of()).entrySet());
    news.remove("PATH");
    return !preloadOf(traits).isEmpty()
        && ParkedPython.canRun(Bytes.EMPTY, news, List.of())
        && ParkedPython.canKeep(preloadOf(traits), news, List.of());
  }

  /** What makes a parked one a context's own. */
  public static Bytes greeting(boolean sudo, String directory, Map<String, String> environment) {
    Map<String, String> variables = new HashMap<>(environment);
    variables.remove("MPLBACKEND"); // it has its own
    String text =
        Stream.concat(Stream.of(sudo ? "sudo" : "", directory), pairsOf(variables))
            .collect(joining("\0"));
    return Bytes.utf8("%08d".formatted(text.getBytes(UTF_8).length) + text);
  }

  public static byte[] request(String mark, Map<String, String> variables, String code) {
    return Stream.of(
            Stream.of(mark, Integer.toString(variables.size())),
            pairsOf(variables),
            Stream.of(code))
        .flatMap(fields -> fields)
        .collect(joining("\0", "", "\0"))
        .getBytes(UTF_8);
  }

  private static Stream<String> pairsOf(Map<String, String> variables) {
    return variables.entrySet().stream().map(pair -> pair.getKey() + "=" + pair.getValue());
  }
}
