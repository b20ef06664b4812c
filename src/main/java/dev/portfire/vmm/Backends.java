package dev.portfire.vmm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.security.auth.module.UnixSystem;
import dev.portfire.model.Isolation;
import dev.portfire.model.Patience;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Picks the strongest VMM that the operator allows and the host offers, and starts it. */
public final class Backends {
  private static final Logger LOG = Logger.getLogger(Backends.class.getName());
  private static final String NEEDS_ROOT = "the jailer needs root, or portfire.helper.socket";

  /**
   * The operator's say.
   *
   * @param helperSocket a helper that is already running, which then decides the VMM
   * @param firecracker the directory of Firecracker and its jailer
   */
  public record Options(
      Set<Isolation> enabled,
      Supplier<Path> helperProgram,
      @Nullable Path helperSocket,
      @Nullable Path firecracker,
      @Nullable Path qemu,
      Path cache,
      Patience patience) {}

  private Backends() {}

  /** Also removes the VMs that dead processes left in this home. */
  public static Backend start(Options options, Path home, Owner owner) throws IOException {
    if (options.helperSocket() != null) { // which would start Firecracker on any KVM at all
      choose(options.enabled(), Kvm.hardwareObstacle(Path.of("/")), true);
    }
    try (var undo = new Undo()) {
      Helper helper =
          undo.own(
              options.helperSocket() != null
                  ? Helper.at(options.helperSocket(), options.patience())
                  : Helper.spawn(
                      options.helperProgram().get(),
                      vmmOptions(options),
                      owner.workspace(),
                      home.resolve("jails"),
                      options.patience()));
      Helper.Description vmm = helper.describe();
      Isolation isolation =
          switch (vmm.vmm()) {
            case "jailer" -> Isolation.MICROVM;
            case "firecracker" -> Isolation.MICROVM_UNJAILED;
            default -> Isolation.EMULATED;
          };
      if (isolation != Isolation.EMULATED) {
        choose(Set.of(isolation), Kvm.hardwareObstacle(Path.of("/")), true);
      }
      if (!options.enabled().contains(isolation)) {
        throw new SetupException(
            "the helper offers "
                + isolation.word()
                + ", which portfire.isolation.enabled does not list");
      }
      var jails =
          new Jails(home, owner, helper, "", kind -> !Runtimes.isEnabled(kind, options.enabled()));
      jails.sweep();
      String version = versionOf(vmm.program(), options.patience());
      return undo.keep(
          isolation == Isolation.EMULATED
              ? new Qemu(
                  jails, version, vmm.confinement(), helper.cycleCounterKhz(), options.patience())
              : new Firecracker(jails, isolation, version, options.patience()));
    }
  }

  /** Why this host has no VMs of that level, whatever the operator lists. */
  public static Optional<String> obstacle(Isolation level, Options options) throws IOException {
    boolean helped = options.helperSocket() != null;
    if (level == Isolation.EMULATED) {
      return helped || options.qemu() != null || onPath("qemu-system-x86_64").isPresent()
          ? Optional.empty()
          : Optional.of("qemu-system-x86_64 is not on PATH");
    }
    Optional<String> kvm = helped ? Kvm.hardwareObstacle(Path.of("/")) : Kvm.obstacle(Path.of("/"));
    return kvm.isEmpty() && level == Isolation.MICROVM && !helped && new UnixSystem().getUid() != 0
        ? Optional.of(NEEDS_ROOT)
        : kvm;
  }

  /** Whether a level that the operator lists has VMs here. One without KVM is always tried. */
  public static boolean offersVms(Options options) throws IOException {
    for (Isolation level : options.enabled()) {
      if (level == Isolation.EMULATED
          || (!Runtimes.LEVELS.contains(level) && obstacle(level, options).isEmpty())) {
        return true;
      }
    }
    return false;
  }

  static Isolation choose(Set<Isolation> enabled, Optional<String> kvmObstacle, boolean root) {
    for (Isolation isolation : Isolation.values()) {
      boolean offered =
          switch (isolation) {
            case MICROVM -> kvmObstacle.isEmpty() && root;
            case MICROVM_UNJAILED -> kvmObstacle.isEmpty();
            case EMULATED -> true;
            case GVISOR, CONTAINER -> false;
          };
      if (offered && enabled.contains(isolation)) {
        return isolation;
      }
    }
    throw new SetupException(
        "this host offers nothing that portfire.isolation.enabled lists: "
            + kvmObstacle.orElse(NEEDS_ROOT));
  }

  private static List<String> vmmOptions(Options options) throws IOException {
    Optional<String> obstacle = Kvm.obstacle(Path.of("/"));
    Isolation isolation = choose(options.enabled(), obstacle, new UnixSystem().getUid() == 0);
    if (isolation == Isolation.EMULATED) {
      LOG.warning(
          "isolation is emulated, which is not a security boundary"
              + obstacle.map(reason -> ": " + reason).orElse(""));
      Path qemu =
          Optional.ofNullable(options.qemu())
              .or(() -> onPath("qemu-system-x86_64"))
              .orElseThrow(() -> new SetupException("qemu-system-x86_64 is not on PATH"));
      return List.of("--qemu", qemu.toString());
    }
    Path directory = firecrackerDirectory(options.firecracker(), options.cache());
    List<String> alone = List.of("--firecracker", directory.resolve("firecracker").toString());
    return isolation == Isolation.MICROVM_UNJAILED
        ? alone
        : Stream.concat(
                alone.stream(), Stream.of("--jailer", directory.resolve("jailer").toString()))
            .toList();
  }

  /** The configured directory, else the one on PATH, else the pinned download. */
  public static Path firecrackerDirectory(@Nullable Path configured, Path cache)
      throws IOException {
    Optional<Path> found =
        Optional.ofNullable(configured).or(() -> onPath("firecracker").map(Path::getParent));
    return found.isPresent() ? found.get() : FirecrackerRelease.PINNED.install(cache);
  }

  public static Optional<Path> onPath(String program) {
    return Arrays.stream(requireNonNullElse(System.getenv("PATH"), "/usr/bin").split(":", -1))
        .filter(directory -> directory.startsWith("/"))
        .map(directory -> Path.of(directory, program))
        .filter(Files::isExecutable)
        .findFirst();
  }

  public static String versionOf(Path program, Patience patience) throws IOException {
    Process process =
        new ProcessBuilder(program.toString(), "--version").redirectErrorStream(true).start();
    try (InputStream output = process.getInputStream();
        var _ = process.getOutputStream();
        var _ = new Watchdog(patience.answer(), process::destroyForcibly)) {
      return new String(output.readNBytes(4096), UTF_8)
          .lines()
          .findFirst()
          .orElse(program.toString());
    }
  }
}
