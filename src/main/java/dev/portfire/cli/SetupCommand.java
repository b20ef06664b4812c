package dev.portfire.cli;

import dev.portfire.daemon.Settings;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(
    name = "setup",
    header = "Sets up all that a run needs, and checks it with one.",
    description =
        "That is: host packages, the JDK, the daemon, the guest and its snapshot. Every command"
            + " does this when it must, so this one only does it early.")
final class SetupCommand implements Callable<Integer> {
  @Override
  public Integer call() throws IOException, InterruptedException {
    var local = new LocalService(Settings.ofProcess());
    Map<String, Object> result =
        local.run(Map.of("code", "print(6 * 7)"), new Terminal(Optional.empty(), true));
    if (!Objects.equals(result.get("stdout"), "42\n")) {
      return Main.fail("the trial run went wrong: " + Text.printable(result.toString(), 2000));
    }
    Main.say("set up, with isolation " + local.description());
    return 0;
  }
}
