package dev.portfire.cli;

import java.io.IOException;
import java.util.Map;

/** Whoever carries out the CLI's run: a daemon, or this process. */
interface Service {
  /** Both the request and the result are as in the REST API. */
  Map<String, Object> run(Map<String, Object> request, Terminal terminal)
      throws IOException, InterruptedException;
}
