package dev.portfire.cli;

import dev.portfire.api.LocalCalls;
import dev.portfire.daemon.Engine;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.run.Run;
import dev.portfire.run.RunRequest;
import dev.portfire.run.Runs;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.util.Map;

/** An engine in this process, for one command. It ends with the process. */
final class LocalService implements Service {

  private final Engine engine;

  LocalService(Settings settings) throws IOException {
    Main.logToStderr();
    engine = new Engine(settings);
    Runtime.getRuntime().addShutdownHook(new Thread(engine::close));
  }

  LocalCalls calls() {
    return engine.calls();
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
                Json.read(Json.tree(terminal.complete(request)), RunRequest.class),
                Runs.Envelope.NONE,
                engine.budget().open(Caller.ADMIN.tenant()));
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
