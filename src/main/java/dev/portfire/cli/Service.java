package dev.portfire.cli;

import dev.portfire.daemon.Settings;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** Whoever carries out the CLI's run: a daemon, or this process. */
interface Service {
  /** Both the request and the result are as in the REST API. */
  Map<String, Object> run(Map<String, Object> request, Terminal terminal)
      throws IOException, InterruptedException;

  static Service find(Settings settings) throws IOException {
    Optional<RemoteService> daemon = RemoteService.find(settings);
    return daemon.isPresent() ? daemon.get() : new LocalService(settings);
  }
}
