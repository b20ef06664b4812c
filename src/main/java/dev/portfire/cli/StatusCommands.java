package dev.portfire.cli;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The commands that tell how things stand. */
final class StatusCommands {
  private StatusCommands() {}

  private static Map<String, Object> get(String path) throws IOException {
    return RemoteService.require().call("GET", path, Map.of());
  }

  @Command(
      name = "pool",
      header = "Shows how many VMs are ready, and how many runs are under way or waiting.")
  static final class PoolCommand implements Callable<Integer> {
    @Mixin Output output = new Output();

    @Override
    public Integer call() throws IOException {
      return output.row(get("/v1/pool"), List.of("isolation", "size", "warm", "running", "queued"));
    }
  }

  @Command(
      name = "isolation",
      header = "Lists the levels of isolation that the daemon offers, and why not the rest.")
  static final class IsolationCommand implements Callable<Integer> {
    @Mixin Output output = new Output();

    @Override
    public Integer call() throws IOException {
      return output.list(get("/v1/isolation"), "levels", "isolation", "offered", "lacks", "detail");
    }
  }

  @Command(name = "whoami", header = "Shows whose key is in use, and what it may do.")
  static final class WhoamiCommand implements Callable<Integer> {
    @Mixin Output output = new Output();

    @Override
    public Integer call() throws IOException {
      return output.row(
          get("/v1/caller"), List.of("tenant", "key_id", "name", "scopes", "expires_at"));
    }
  }
}
