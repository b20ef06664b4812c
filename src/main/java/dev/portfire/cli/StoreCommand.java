package dev.portfire.cli;

import dev.portfire.daemon.Emigration;
import dev.portfire.daemon.FleetOptions;
import dev.portfire.daemon.Settings;
import dev.portfire.run.Json;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "store", header = "Works on a fleet's database.")
final class StoreCommand {
  @Command(
      name = "migrate",
      header =
          "Moves this home's records to PostgreSQL, and its images, volumes and paused sandboxes to"
              + " S3.",
      description =
          "Pause the sandboxes, stop the daemon and add the fleet's settings first. The database"
              + " must be empty.")
  int migrate(@Mixin Output output) throws IOException {
    Main.logToStderr();
    Emigration.Moved moved = Emigration.carryOut(Settings.ofProcess());
    if (output.json) {
      System.out.println(Json.tree(moved));
    } else {
      moved
          .rows()
          .forEach((table, count) -> System.out.printf(Locale.ROOT, "%-16s %d%n", table, count));
      Main.say(
          "all is moved. Start the daemon. The old database is "
              + moved.kept()
              + ": delete it once the fleet works");
    }
    return Output.finish();
  }

  @Command(
      name = "new-admin-key",
      header = "Replaces the fleet's admin key.",
      description =
          "Each host takes the new one at its next start, so restart them all. That also ends every"
              + " session, and the tokens of E2B's clients.")
  int newAdminKey(@Mixin Output output) throws IOException {
    Main.logToStderr();
    FleetOptions.require(Settings.ofProcess()).replaceAdminKey();
    Main.say(
        "the new key is in each host's admin.key after its next start. Until then, the old one"
            + " works there");
    return output.done(Map.of());
  }
}
