package dev.portfire.cli;

import dev.portfire.daemon.FleetOptions;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Deadline;
import dev.portfire.model.SetupException;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "host", aliases = "hosts", header = "Lists and drains the hosts of a fleet.")
final class HostCommand {
  private static final List<String> COLUMNS =
      List.of("name", "state", "address", "version", "free_mib", "runs", "sandboxes");

  /** Which host. */
  static final class Which {
    @Parameters(paramLabel = "NAME", arity = "0..1", description = "Default: this machine.")
    @Nullable String name;

    Map<String, Object> drain(boolean undo) throws IOException {
      Settings settings = Settings.ofProcess();
      if (name == null && settings.text(Setting.URL).isPresent()) {
        throw new SetupException("with PORTFIRE_URL, name the host. See: portfire host list");
      }
      String host = name != null ? name : FleetOptions.nameOf(settings);
      return RemoteService.require()
          .call("POST", "/v1/hosts/" + RemoteService.escape(host) + "/drain", Map.of("undo", undo));
    }
  }

  private static Map<String, Object> all() throws IOException {
    return RemoteService.require().call("GET", "/v1/hosts", Map.of());
  }

  @Command(name = "list", header = "Lists them, with their room and their work.")
  int list(@Mixin Output output) throws IOException {
    Map<String, Object> reply = all();
    if (Trees.list(reply, "hosts").isEmpty() && !output.json) {
      Main.say("this daemon is of no fleet");
    }
    return output.table(reply, Trees.list(reply, "hosts"), COLUMNS);
  }

  @Command(
      name = "drain",
      header = "Has a host take no more work, finish its runs, and move its sandboxes to others.",
      description =
          "It returns when the host can be stopped. After that stop it takes work again; after a"
              + " crash, only with: portfire host resume")
  int drain(
      @Mixin Which which,
      @Option(
              names = "--wait",
              paramLabel = "SECONDS",
              defaultValue = "3600",
              description =
                  "Fails after so long, and the drain goes on. With 0 it returns at once. Default:"
                      + " ${DEFAULT-VALUE}.")
          long seconds,
      @Mixin Output output)
      throws IOException {
    if (seconds < 0 || seconds > 604_800) {
      throw new SetupException("--wait must be from 0 to 604800");
    }
    Map<String, Object> host = which.drain(false);
    String told = "";
    for (var deadline = Deadline.in(Duration.ofSeconds(seconds));
        seconds > 0 && !"drained".equals(host.get("state"));
        host = lookAgain(host)) {
      String standing =
          "%s is %s, with %s runs and %s sandboxes"
              .formatted(
                  host.get("name"), host.get("state"), host.get("runs"), host.get("sandboxes"));
      if (deadline.hasPassed() || List.of("serving", "unready").contains(host.get("state"))) {
        throw new SetupException(standing + ". Its log says what holds it up");
      }
      if (!standing.equals(told)) {
        Main.say(standing);
      }
      told = standing;
      Waits.sleep(Duration.ofMillis(500));
    }
    return output.row(host, COLUMNS);
  }

  private static Map<String, Object> lookAgain(Map<String, Object> host) throws IOException {
    for (Object each : Trees.list(all(), "hosts")) {
      if (Trees.at(each, "name").equals(Trees.at(host, "name"))) {
        return Trees.read(Trees.line(each));
      }
    }
    throw new SetupException(
        host.get("name") + " has left the fleet, or was lost, before it was drained");
  }

  @Command(name = "resume", header = "Lets a host that is being drained take work again.")
  int resume(@Mixin Which which, @Mixin Output output) throws IOException {
    return output.row(which.drain(true), COLUMNS);
  }
}
