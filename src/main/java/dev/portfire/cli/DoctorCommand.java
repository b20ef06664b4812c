package dev.portfire.cli;

import static dev.portfire.cli.Finding.Verdict.FAIL;
import static dev.portfire.cli.Finding.Verdict.OK;
import static dev.portfire.cli.Finding.Verdict.WARN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.portfire.daemon.DaemonOptions;
import dev.portfire.daemon.Isolations;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Isolation;
import dev.portfire.model.Patience;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import dev.portfire.vmm.Backends;
import dev.portfire.vmm.FirecrackerRelease;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "doctor",
    header = "Checks this host for running strangers' code, and gives the fix for each finding.",
    description =
        "It changes nothing. It exits with 1 if a check fails; warnings are yours to weigh.")
final class DoctorCommand implements Callable<Integer> {
  private static final long ROOMY_MIB = 4096;
  static final Set<String> FOR_STRANGERS = Set.of("microvm", "gvisor");

  /** Those that matter only to a host of microVMs. */
  private static final String OF_KVM =
      "kvm.*|nested-paging|bare-metal|cgroups|nx-huge-pages|timers|firecracker|vmm-.*";

  @Option(names = "--json", description = "Prints the report as JSON.")
  boolean json;

  @Override
  public Integer call() throws IOException {
    Main.logToStderr();
    List<Finding> findings = new ArrayList<>(new HostChecks(Path.of("/")).all());
    try {
      Settings settings = Settings.ofProcess();
      findings.addAll(
          firecracker(
              settings
                  .firecracker()
                  .or(() -> Backends.onPath("firecracker").map(Path::getParent))));
      findings.add(disk(settings.home().path()));
      DaemonOptions.check(settings);
      findings.add(
          new Finding(
              "settings",
              OK,
              settings.file().map(Path::toString).orElse("no file") + ", and the environment",
              ""));
      Map<Isolation, String> obstacles = obstacles(settings);
      if (obstacles.containsKey(Isolation.MICROVM) && !obstacles.containsKey(Isolation.GVISOR)) {
        findings.removeIf(finding -> finding.check().matches(OF_KVM));
      }
      findings.addAll(levels(obstacles, Isolations.unstartable(settings)));
      findings.add(daemon(settings));
    } catch (SetupException e) {
      findings.add(
          new Finding(
              "settings", FAIL, Text.cause(e), "correct that setting: see docs/settings.md"));
    }
    return Finding.report(findings, json, Map.of());
  }

  /** The daemon's word, if one answers: it may have other settings than this process. */
  private static Map<Isolation, String> obstacles(Settings settings) throws IOException {
    try {
      Optional<RemoteService> daemon = RemoteService.find(settings);
      if (daemon.isPresent()) {
        Map<Isolation, String> reasons = new EnumMap<>(Isolation.class);
        for (Object level :
            Trees.list(daemon.get().call("GET", "/v1/isolation", Map.of()), "levels")) {
          if (Trees.at(level, "offered").equals(Optional.of(false))) {
            reasons.put(
                Word.parse(
                    Isolation.class,
                    "isolation",
                    Trees.at(level, "isolation").orElse("").toString()),
                Trees.at(level, "detail").orElse("").toString());
          }
        }
        return reasons;
      }
    } catch (IOException e) {
      // The daemon's own line says so.
    }
    return Isolations.survey(settings);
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

  private static Finding daemon(Settings settings) {
    String fix = "see its log: journalctl -u portfire";
    try {
      Optional<RemoteService> daemon = RemoteService.find(settings);
      if (daemon.isEmpty()) {
        return new Finding(
            "daemon", WARN, "none is running", "sudo systemctl start portfire, or: portfire serve");
      }
      Object isolation = daemon.get().call("GET", "/v1/pool", Map.of()).get("isolation");
      if (!daemon.get().isReady()) {
        return new Finding("daemon", FAIL, "it is not ready", fix);
      }
      return Finding.of(
          "daemon",
          FOR_STRANGERS.contains(String.valueOf(isolation)),
          FAIL,
          "ready, with isolation " + isolation,
          "run the packaged service on a host with KVM, or offer gvisor");
    } catch (IOException e) {
      return new Finding("daemon", FAIL, Text.cause(e), fix);
    }
  }
}
