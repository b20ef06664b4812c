package dev.portfire.vmm;

import dev.portfire.model.Isolation;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * runsc, runc or crun, in a version that will do.
 *
 * @param flags come before its command
 */
record OciRuntime(Isolation level, String version, List<String> flags) {
  /** The first with host-uds, and the first on which systrap is its makers' default. */
  private static final int OLDEST_RUNSC = 20221219;

  private static final int SYSTRAP = 20230501;

  private static final Pattern RUNSC = Pattern.compile("runsc version .*?(20\\d{6}).*");
  private static final Pattern RUNC =
      Pattern.compile("(runc|crun) version (\\d{1,4})\\.(\\d{1,4}).*");

  /** From the first line of its --version. */
  static OciRuntime of(Isolation level, String version) {
    return new OciRuntime(
        level, version, level == Isolation.GVISOR ? forRunsc(version) : forRunc(version));
  }

  /** Never its KVM platform: a host with KVM has microVMs. */
  private static List<String> forRunsc(String version) {
    Matcher parts = RUNSC.matcher(version);
    int day = parts.matches() ? Integer.parseInt(parts.group(1)) : 0;
    require(day >= OLDEST_RUNSC, version, "runsc " + OLDEST_RUNSC);
    return List.of(
        "--platform=" + (day >= SYSTRAP ? "systrap" : "ptrace"),
        "--network=none",
        "--ignore-cgroups",
        "--host-uds=create",
        "--overlay2=none");
  }

  /** Its cgroup is the jail's. */
  private static List<String> forRunc(String version) {
    Matcher parts = RUNC.matcher(version);
    boolean known = parts.matches();
    boolean crun = known && parts.group(1).equals("crun");
    int number =
        known ? Integer.parseInt(parts.group(2)) * 10_000 + Integer.parseInt(parts.group(3)) : 0;
    require(number >= (crun ? 10_008 : 10_001), version, "runc 1.1 or crun 1.8");
    return List.of(crun ? "--cgroup-manager=disabled" : "--rootless=true");
  }

  private static void require(boolean isNewEnough, String version, String oldest) {
    if (!isNewEnough) {
      throw new SetupException(
          "it needs " + oldest + " or later, and found " + Text.quote(version));
    }
  }

  /** Whether the programs' system calls go to a kernel of its own. */
  boolean hasKernel() {
    return level == Isolation.GVISOR;
  }

  List<String> command(String id) {
    return Stream.concat(flags.stream(), Stream.of("--root", "/state", "run", "--bundle", "/", id))
        .toList();
  }
}
