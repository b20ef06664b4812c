package dev.portfire.daemon;

import static dev.portfire.model.Finding.Grade.FAIL;
import static dev.portfire.model.Finding.Grade.OK;
import static dev.portfire.model.Finding.Grade.WARN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.portfire.model.Finding;
import dev.portfire.model.Isolation;
import dev.portfire.model.Patience;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.vmm.Backends;
import dev.portfire.vmm.FirecrackerRelease;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Whether this host is fit for strangers' code. It changes nothing. */
public final class Doctor {
  public static final Set<String> FOR_STRANGERS = Set.of("microvm", "gvisor");
  private static final long ROOMY_MIB = 4096;

  /** Those that matter only to a host of microVMs. */
  private static final String OF_KVM =
      "kvm.*|nested-paging|bare-metal|cgroups|nx-huge-pages|timers|firecracker|vmm-.*";

  private Doctor() {}

  public static List<Finding> ofHost() throws IOException {
    return new HostChecks(Path.of("/")).all();
  }

  public static List<Finding> ofInstallation(Settings settings) throws IOException {
    List<Finding> findings =
        new ArrayList<>(
            firecracker(
                settings
                    .firecracker()
                    .or(() -> Backends.onPath("firecracker").map(Path::getParent))));
    findings.add(disk(settings.home().path()));
    return findings;
  }

  public static Finding ofReadyDaemon(String isolation) {
    return Finding.of(
        "daemon",
        FOR_STRANGERS.contains(isolation),
        FAIL,
        "ready, with isolation " + isolation,
        "run the packaged service on a host with KVM, or offer gvisor");
  }

  /** It also takes out the findings that these levels make pointless. */
  public static void addLevels(
      List<Finding> findings,
      Map<Isolation, String> obstacles,
      Map<Isolation, String> unstartable) {
    if (obstacles.containsKey(Isolation.MICROVM) && !obstacles.containsKey(Isolation.GVISOR)) {
      findings.removeIf(finding -> finding.check().matches(OF_KVM));
    }
    findings.addAll(levels(obstacles, unstartable));
  }

  /** A level that is not offered is no fault, unless it would stop the next start. */
  private static List<Finding> levels(
      Map<Isolation, String> obstacles, Map<Isolation, String> unstartable) {
    return Stream.of(Isolation.values())
        .map(
            level ->
                unstartable.containsKey(level)
                    ? new Finding(
                        level.word(),
                        FAIL,
                        "listed, but " + unstartable.get(level),
                        "mend that, or take it out of portfire.isolation.enabled")
                    : new Finding(
                        level.word(),
                        OK,
                        obstacles.containsKey(level)
                            ? "not offered: " + obstacles.get(level)
                            : "offered",
                        ""))
        .toList();
  }

  static List<Finding> firecracker(Optional<Path> directory) {
    String fix = "put firecracker and jailer, from a release of 1.17 or later, in /usr/local/bin";
    if (directory.isEmpty()) {
      return List.of(
          new Finding(
              "firecracker",
              WARN,
              "not installed. The service needs it; a checkout downloads it",
              fix));
    }
    try {
      Path program = directory.get().resolve("firecracker");
      String version = Backends.versionOf(program, new Patience(1));
      FirecrackerRelease.requireSupported(version);
      boolean glibc = new String(Files.readAllBytes(program), ISO_8859_1).contains("GLIBC_");
      List<Path> open = new ArrayList<>(writableByOthers(program));
      open.addAll(writableByOthers(directory.get().resolve("jailer")));
      return List.of(
          new Finding("firecracker", OK, version + ", in " + directory.get(), ""),
          Finding.of(
              "vmm-seccomp",
              !glibc,
              WARN,
              glibc
                  ? "this Firecracker was built for glibc, and so has no seccomp filter"
                  : "a build for musl, as releases are",
              fix),
          Finding.of(
              "vmm-owner",
              open.isEmpty(),
              FAIL,
              open.isEmpty()
                  ? "only root can change what the root helper runs"
                  : "others than root can change " + open.getFirst(),
              "sudo chown root: and chmod go-w it"));
    } catch (IOException | SetupException e) {
      return List.of(new Finding("firecracker", FAIL, Text.cause(e), fix));
    }
  }

  private static List<Path> writableByOthers(Path file) throws IOException {
    List<Path> open = new ArrayList<>();
    for (Path path = file.toRealPath(); path != null; path = path.getParent()) {
      int mode = (int) Files.getAttribute(path, "unix:mode");
      if ((int) Files.getAttribute(path, "unix:uid") != 0
          || ((mode & 022) != 0 && (mode & 01000) == 0)) {
        open.add(path);
      }
    }
    return open;
  }

  private static Finding disk(Path home) throws IOException {
    Path existing = home;
    while (!Files.exists(existing)) {
      existing = requireNonNull(existing.getParent());
    }
    FileStore disk = Files.getFileStore(existing);
    long freeMib = disk.getUsableSpace() >> 20;
    if (disk.type().matches("nfs.*|cifs|smb.*|9p")) {
      return new Finding(
          "disk",
          FAIL,
          home + " is on " + disk.type() + ", where the database's locks do not hold",
          "put the home on a local disk");
    }
    return Finding.of(
        "disk",
        freeMib >= ROOMY_MIB,
        WARN,
        freeMib + " MiB free for " + home,
        "make room: " + ROOMY_MIB + " MiB or more");
  }
}
