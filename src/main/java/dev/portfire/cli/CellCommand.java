package dev.portfire.cli;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "cell",
    header = "Runs code in one of a sandbox's contexts, which keeps its state.",
    description = "It exits with 0 if the cell ran to its end, 124 on a timeout, and otherwise 1.")
final class CellCommand implements Callable<Integer> {
  private static final int TIMED_OUT = 124;

  @Mixin SandboxesCommand.One sandbox = new SandboxesCommand.One();

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "FILE",
      description = "The code, or - for stdin.")
  @Nullable Path file;

  @Option(names = "-c", paramLabel = "CODE", description = "The code, in place of FILE.")
  @Nullable String code;

  @Option(
      names = {"-l", "--language"},
      paramLabel = "NAME",
      description = "Default: python.")
  @Nullable String language;

  @Option(
      names = "--context",
      paramLabel = "ID",
      description = "In place of the language's default one.")
  @Nullable String context;

  @Option(names = "--timeout", paramLabel = "TIME", description = "Then it is interrupted.")
  @Nullable String timeout;

  private Object result = Map.of();

  @Override
  public Integer call() throws IOException {
    if ((file == null) == (code == null)) {
      throw new SetupException("give a FILE, or -c CODE. See: portfire cell --help");
    }
    Map<String, @Nullable Object> request =
        Trees.of(
            "code",
            file == null ? code : Documents.text(file),
            "language",
            language,
            "context",
            context,
            "timeout_ms",
            Lifetime.millis("--timeout", timeout));
    if (sandbox.output.json) {
      result = sandbox.call("POST", "/cells", request);
      Output.asJson(result);
    } else {
      RemoteService.require()
          .follow("POST", SandboxesCommand.path(sandbox.id) + "/cells", request, this::show);
    }
    return switch (Trees.at(result, "status").orElse("").toString()) {
      case "ok" -> 0;
      case "timed_out" -> TIMED_OUT;
      case "" -> Main.fail("the daemon hung up before the result");
      default -> 1;
    };
  }

  private void show(Map<String, Object> event) throws IOException {
    switch (String.valueOf(event.get("type"))) {
      case "stdout" -> System.out.print(event.get("text"));
      case "stderr" -> System.err.print(event.get("text"));
      case "display" ->
          System.out.println(
              Trees.at(event, "display.text").orElse("(a result that is not text: see --json)"));
      case "result" -> {
        result = Trees.at(event, "result").orElse(Map.of());
        Trees.at(result, "exception.traceback")
            .filter(text -> !text.equals(""))
            .ifPresent(System.err::println);
        Trees.at(result, "exception.name")
            .ifPresent(
                name ->
                    Main.say(
                        Text.printable(
                            name + ": " + Trees.at(result, "exception.value").orElse(""), 700)));
        if (Trees.at(result, "truncated").equals(Optional.of(true))) {
          Main.say("some of its output was dropped at a limit");
        }
      }
      default -> {} // it has begun, or a newer daemon's
    }
    Output.finish();
  }
}
