package dev.portfire.vmm;

import com.sun.security.auth.module.UnixSystem;
import dev.portfire.model.Isolation;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Starts the back ends that run the agent under an OCI runtime, in place of a VMM. */
public final class Runtimes {
  public static final Set<Isolation> LEVELS = Set.of(Isolation.GVISOR, Isolation.CONTAINER);

  /** Writes a template's image as a tar. */
  public interface Archiver {
    void write(Path image, OutputStream out) throws IOException;
  }

  /**
   * What they need beside {@link Backends.Options}.
   *
   * @param programs those that the operator named
   * @param app the directory with the agent
   * @param scratchMib the size that a run's tmpfs begins with
   */
  public record Options(
      Map<Isolation, Path> programs, Supplier<Path> app, long scratchMib, Archiver archiver) {}

  private Runtimes() {}

  private static List<String> namesOf(Isolation level) {
    return level == Isolation.GVISOR ? List.of("runsc") : List.of("runc", "crun");
  }

  private static Optional<Path> find(Isolation level, Map<Isolation, Path> configured) {
    return Optional.ofNullable(configured.get(level))
        .or(
            () ->
                namesOf(level).stream()
                    .flatMap(
                        name ->
                            Stream.concat(
                                Backends.onPath(name).stream(),
                                Stream.of(Path.of("/usr/sbin", name)).filter(Files::isExecutable)))
                    .findFirst());
  }

  /** Each has a helper of its own, whose socket is beside the VMs' helper's. */
  private static Path socketOf(Isolation level, Path helperSocket) {
    return helperSocket.resolveSibling(level.word() + ".sock");
  }

  /** Why it could not start, with the fix, as far as that shows without trying. */
  public static Optional<String> obstacle(
      Isolation level, Backends.Options common, Map<Isolation, Path> configured) {
    Optional<Path> program = find(level, configured);
    String name = namesOf(level).getFirst();
    if (program.isEmpty()) {
      return Optional.of(name + " is not installed. Fix: sudo apt-get install " + name);
    }
    try {
      OciRuntime.of(level, Backends.versionOf(program.get(), common.patience()));
    } catch (IOException | SetupException e) {
      return Optional.of(Text.cause(e));
    }
    if (common.helperSocket() != null) {
      return Files.exists(socketOf(level, common.helperSocket()))
          ? Optional.empty()
          : Optional.of(
              "its helper does not listen. Fix: sudo systemctl enable --now portfire-runtime@"
                  + level.word()
                  + ".socket");
    }
    return new UnixSystem().getUid() == 0
        ? Optional.empty()
        : Optional.of("it needs root for its cgroups. Fix: run as root, or use the package");
  }

  /**
   * Also removes what dead processes left in this home.
   *
   * @param heir whether it takes over the sandboxes of every level that is not offered
   */
  public static Backend start(
      Isolation level,
      Backends.Options common,
      Options options,
      Path home,
      Owner owner,
      boolean heir)
      throws IOException {
    Optional<String> obstacle = obstacle(level, common, options.programs());
    if (obstacle.isPresent()) {
      throw unavailable(level, obstacle.get());
    }
    try (var undo = new Undo()) {
      Path workspace = Files.createDirectory(owner.workspace().resolve(level.word()));
      Helper helper = undo.own(helperFor(level, common, options, home, workspace));
      Helper.Description lent = helper.describe();
      if (!lent.vmm().equals(level.word())) {
        throw unavailable(level, "its helper runs " + lent.vmm());
      }
      OciRuntime runtime =
          OciRuntime.of(level, Backends.versionOf(lent.program(), common.patience()));
      var jails =
          new Jails(
              home,
              owner,
              helper,
              level.word(),
              kind -> kind.equals(level.word()) || (heir && !isEnabled(kind, common.enabled())));
      jails.sweep();
      return undo.keep(
          new Oci(
              runtime,
              lent.confinement(),
              jails,
              new Trees(helper, options.archiver(), home, workspace),
              new Bundle(runtime, options.app().get(), workspace),
              options.scratchMib()));
    } catch (Helper.Failure e) {
      throw unavailable(level, Text.cause(e));
    }
  }

  /** Whether a jail of this kind has a runtime's back end to go to. */
  static boolean isEnabled(String kind, Set<Isolation> enabled) {
    return LEVELS.stream().anyMatch(level -> enabled.contains(level) && level.word().equals(kind));
  }

  private static Helper helperFor(
      Isolation level, Backends.Options common, Options options, Path home, Path workspace)
      throws IOException {
    return common.helperSocket() != null
        ? Helper.at(socketOf(level, common.helperSocket()), common.patience())
        : Helper.spawn(
            common.helperProgram().get(),
            List.of(
                "--" + level.word(),
                find(level, options.programs()).orElseThrow().toString(),
                "--trees",
                home.resolve("trees").toString()),
            workspace,
            home.resolve("jails"),
            common.patience());
  }

  private static SetupException unavailable(Isolation level, String reason) {
    return new SetupException(
        "portfire.isolation.enabled lists " + level.word() + ", but " + reason);
  }
}
