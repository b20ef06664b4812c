package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.daemon.Settings;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.template.Shipped;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    header = "Runs a program in a fresh VM, streaming its stdin and output.",
    sortOptions = false,
    customSynopsis = "portfire run [OPTIONS] (FILE | -c CODE | -t TEMPLATE) [-- ARGS]",
    description =
        "Uses the daemon at PORTFIRE_URL with PORTFIRE_KEY, else the one that serves this home,"
            + " else does the job itself.%n",
    exitCodeListHeading = "%nExits with the program's own code, or:%n",
    exitCodeList = {
      "1:it did not compile",
      "124:it timed out",
      "125:Portfire itself failed, or was called wrongly",
      "137:it ran out of memory, or was killed for an anomaly",
      "128+N:signal N ended it"
    })
final class RunCommand implements Callable<Integer> {
  /** What fits in a request, as base64. */
  private static final int MAX_FILE_BYTES = 47 << 20;

  private static final long SILENCE_MS = 3000;

  @Option(
      names = {"-c", "--code"},
      paramLabel = "CODE",
      description = "The program's source, in place of FILE.")
  @Nullable String code;

  @Option(
      names = {"-l", "--language"},
      paramLabel = "LANGUAGE",
      description =
          "See: portfire languages. Default: by the file's extension, else the template's first.")
  @Nullable String language;

  @Option(
      names = {"-t", "--template"},
      paramLabel = "NAME",
      description = "What it runs on. With no FILE or CODE, its CMD runs.")
  @Nullable String template;

  @Option(
      names = {"-e", "--env"},
      paramLabel = "NAME=VALUE",
      description = "A variable for the program. It gets none of yours.")
  Map<String, String> env = new LinkedHashMap<>();

  @Option(
      names = "--limit",
      paramLabel = "NAME=NUMBER",
      description =
          "One of timeout_ms, cpu_ms, memory_mib, cpu_percent, tmp_mib, processes and"
              + " output_bytes.")
  Map<String, Long> limits = new LinkedHashMap<>();

  @Option(
      names = "--isolation",
      paramLabel = "LEVEL",
      description =
          "microvm, microvm-unjailed, gvisor, container, emulated, or strongest. It never runs with"
              + " less.")
  @Nullable String isolation;

  @Option(
      names = "--policy",
      paramLabel = "NAME",
      description = "A stored policy. The next five options can only narrow it.")
  @Nullable String policy;

  @Mixin Allowances allowances = new Allowances();
  @Mixin WatchOptions watch = new WatchOptions();

  @Option(
      names = "--async",
      description = "Prints the run's id and returns. It needs a daemon, and gives no stdin.")
  boolean async;

  @Option(
      names = "--retryable",
      description = "With --async: a fleet may start it again if its host is lost.")
  boolean retryable;

  @Option(names = "--store", description = "Keeps the code and the output with the run's record.")
  boolean store;

  @Option(names = "--json", description = "Prints the result as JSON, in place of the output.")
  boolean json;

  @Parameters(paramLabel = "FILE ARGS", hidden = true)
  List<String> words = new ArrayList<>();

  @picocli.CommandLine.Spec picocli.CommandLine.Model.@Nullable CommandSpec spec;

  private boolean startsImage;

  /** {@code run -c CODE} and {@code run FILE}, which need no parser. */
  static Optional<RunCommand> withoutOptions(List<String> arguments) {
    if (arguments.size() < 2 || arguments.getLast().startsWith("-")) {
      return Optional.empty();
    }
    List<String> start = arguments.subList(0, arguments.size() - 1);
    var command = new RunCommand();
    if (start.equals(List.of("run", "-c"))) {
      command.code = arguments.getLast();
    } else if (start.equals(List.of("run"))) {
      command.words.add(arguments.getLast());
    } else {
      return Optional.empty();
    }
    return Optional.of(command);
  }

  @Override
  public Integer call() throws IOException, InterruptedException {
    checkWords();
    Map<String, Object> request = request();
    if (retryable) {
      request.put("retryable", true);
    }
    if (async) {
      request.put("async", true);
      Map<String, Object> run = RemoteService.require().call("POST", "/v1/runs", request);
      System.out.println(json ? Trees.line(run) : run.get("id"));
      return 0;
    }
    if (watch.receipt != null && !json && !store) {
      throw new SetupException("a receipt is part of the result: add --json or --store");
    }
    Service service = Service.find(Settings.ofProcess());
    Object chosen = request.get("language");
    if (service instanceof RemoteService daemon && (chosen != null || template != null)) {
      Thread.startVirtualThread(() -> explainFirstUse(daemon, chosen));
    }
    var terminal = new Terminal(Terminal.standardInput(), json);
    try {
      Map<String, Object> result = service.run(request, terminal);
      if (json) {
        terminal.print(Trees.line(result).getBytes(UTF_8));
      } else if ("compile_failed".equals(result.get("status"))) {
        for (String stream : List.of("compile.stdout", "compile.stderr")) {
          terminal.show("stderr", Trees.at(result, stream).orElse("").toString().getBytes(UTF_8));
        }
      }
      return Ending.report(result, json ? _ -> {} : Main::say);
    } catch (Terminal.ReaderGone e) {
      return Ending.SIGNALLED + Ending.SIGPIPE;
    }
  }

  /** The daemon is silent while it builds a shipped template. */
  private void explainFirstUse(RemoteService daemon, @Nullable Object chosen) {
    try {
      Thread.sleep(SILENCE_MS);
      Trees.list(daemon.call("GET", "/v1/languages", Map.of()), "languages").stream()
          .filter(
              each ->
                  Trees.at(each, template == null ? "name" : "template")
                      .equals(Optional.ofNullable(template == null ? chosen : template)))
          .findFirst()
          .filter(each -> Trees.at(each, "built").equals(Optional.of(false)))
          .ifPresent(_ -> Main.say("building its template for the first use: some minutes ..."));
    } catch (IOException | InterruptedException e) {
      // The run itself reports whatever is wrong.
    }
  }

  /** Refuses what would otherwise be run as something other than was meant. */
  private void checkWords() throws IOException {
    List<String> given =
        spec == null ? List.of() : spec.commandLine().getParseResult().originalArgs();
    int dashes = given.indexOf("--");
    boolean onlyArguments = words.size() == (dashes < 0 ? 0 : given.size() - dashes - 1);
    startsImage = template != null && code == null && onlyArguments;
    if (code != null && !onlyArguments) {
      throw new SetupException(
          "give a FILE or -c CODE, not both. The program's own arguments go after --");
    }
    byte[] raw = Files.readAllBytes(Path.of("/proc/self/cmdline"));
    if (Text.decode(raw, raw.length).isEmpty()) {
      throw new SetupException("an argument is not UTF-8. Pass such bytes on stdin");
    }
  }

  Map<String, Object> request() throws IOException {
    boolean hasFile = code == null && !startsImage;
    if (hasFile && words.isEmpty()) {
      throw new SetupException("give a FILE or -c CODE. See: portfire run --help");
    }
    Map<String, Object> request =
        new HashMap<>(
            Map.of(
                "env",
                env,
                "limits",
                limits,
                "args",
                words.subList(hasFile ? 1 : 0, words.size())));
    if (isolation != null) {
      request.put("isolation", isolation);
    }
    Documents.add(watch.addTo(allowances.addTo(request)), "policy", policy);
    if (store) {
      request.put("store", true);
    }
    Documents.add(request, "template", template);
    Documents.add(
        request, "language", language == null && hasFile ? languageOf(words.getFirst()) : language);
    if (!startsImage) {
      request.put(
          "code_base64", code == null ? read(Path.of(words.getFirst())) : code.getBytes(UTF_8));
    }
    return request;
  }

  /** A template knows its own languages, and is asked for one by the extension. */
  private @Nullable String languageOf(String file) {
    String extension = Shipped.extensionOf(file);
    return template != null && !extension.isEmpty()
        ? extension
        : Shipped.languageOf(extension).orElse(null);
  }

  private static byte[] read(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new IOException(file + " is a directory");
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] source = in.readNBytes(MAX_FILE_BYTES + 1);
      if (source.length > MAX_FILE_BYTES) {
        throw new IOException(file + " is over " + (MAX_FILE_BYTES >> 20) + " MiB");
      }
      return source;
    }
  }
}
