package dev.portfire.template;

import dev.portfire.channel.Agent;
import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The host's half of rootfs/runners/park.js. Node is parked in each VM of a pool, and never in a
 * snapshot: nothing reseeds V8's and OpenSSL's generators in a clone.
 */
public final class ParkedNode {
  private static final String PATH = "/run/portfire/park.js";
  private static final String OPTIONS = "NODE_OPTIONS";
  private static final Bytes RUNNER = Parking.runner("park.js");

  /** What the loader, libc or Node reads while starting. */
  private static final Pattern READ_AT_START =
      Pattern.compile(
          "(NODE|UV|V8|ICU|OPENSSL|SSL|LC|LD|MALLOC|GLIBC|GCONV)_.*|LANG|LANGUAGE|LOCPATH|TZ|TZDIR|HOME|PATH");

  private ParkedNode() {}

  public static void park(Agent agent, GuestProcess process, Traits traits, Toolchain node)
      throws IOException {
    String own = traits.config().env().get(OPTIONS);
    agent.shadow(PATH, "", RUNNER).await();
    process
        .spawn(
            traits.account(),
            node.run(),
            traits.environment(
                Map.of(OPTIONS, "--require=" + PATH + (own == null ? "" : " " + own))),
            false)
        .await();
    Parking.expect("Node", process, "\0");
  }

  /** Whether nothing here would have made a fresh interpreter start differently. */
  public static boolean canRun(Map<String, String> variables) {
    return variables.keySet().stream().noneMatch(READ_AT_START.asMatchPredicate());
  }

  /** What to send on its control pipe, once the program's file is in place. */
  public static byte[] wakeWith(List<String> arguments, Map<String, String> variables) {
    return Parking.commandLine(arguments, variables);
  }
}
