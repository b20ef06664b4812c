package dev.portfire.cli;

import dev.portfire.daemon.Engine;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.run.Run;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;

/** An engine in this process, for one run. It ends with the process. */
final class LocalService implements Service {
  private static final Logger OURS = Logger.getLogger("dev.portfire");

  private final Engine engine;

  LocalService(Settings settings) throws IOException {
    logToStderr();
    engine = new Engine(settings);
    Runtime.getRuntime().addShutdownHook(new Thread(engine::close));
  }

  /** Our own lines only: without Quarkus, its libraries complain of its absence. */
  private static void logToStderr() {
    System.setProperty("java.util.logging.SimpleFormatter.format", "portfire: %5$s%6$s%n");
    Logger.getLogger("").setLevel(Level.OFF);
    OURS.setLevel(Level.INFO);
  }

  String description() {
    return engine.description();
  }

  @Override
  public Map<String, Object> run(Map<String, Object> request, Terminal terminal)
      throws IOException, InterruptedException {
    Run run =
        engine
            .runs()
            .submit(
                Caller.ADMIN,
                Json.readRequest(Json.tree(terminal.complete(request))),
                null,
                () -> {});
    run.awaitStart();
    terminal.forwardInput(
        (data, close) -> {
          try {
            engine.runs().writeStdin(Caller.ADMIN, run.id(), Bytes.wrap(data), close);
            return true;
          } catch (Refusal over) {
            return false;
          }
        });
    run.follow(output -> terminal.show(output.type(), output.dataBase64().array()));
    return Trees.read(Json.tree(run.await()).toString());
  }
}
