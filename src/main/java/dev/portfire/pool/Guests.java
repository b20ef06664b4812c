package dev.portfire.pool;

import static java.util.stream.Collectors.joining;

import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.template.ParkedPython;
import dev.portfire.template.Template;
import dev.portfire.vmm.Backend;
import dev.portfire.vmm.Machine;
import dev.portfire.vmm.Owner;
import dev.portfire.vmm.Snapshotter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Starts guests: from a snapshot where the back end has them, else by booting. */
public final class Guests {
  private static final Duration IDLE_SNAPSHOT = Duration.ofMinutes(10);

  private final Backend backend;
  private final Optional<Snapshotter> snapshotter;
  private final Path directory;
  private final Path workspace;
  private final Limits defaults;
  private final Patience patience;
  private final String environment;
  private final Map<Machine, Snapshot> snapshots = new ConcurrentHashMap<>();

  public Guests(
      Backend backend,
      boolean useSnapshots,
      Path home,
      Owner owner,
      Limits defaults,
      Patience patience)
      throws IOException {
    this.backend = backend;
    this.snapshotter = backend.snapshotter().filter(_ -> useSnapshots);
    this.directory = Disk.privateDirectory(home.resolve("snapshots"));
    this.workspace = owner.workspace();
    this.defaults = defaults;
    this.patience = patience;
    this.environment =
        String.join(
            "\n",
            snapshotter.map(Snapshotter::fingerprint).orElse(""),
            processor(),
            System.getProperty("os.version"),
            ParkedPython.fingerprint(),
            GuestProcess.Allowance.of(defaults).toString());
  }

  private static String processor() throws IOException {
    try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
      return lines
          .takeWhile(line -> !line.isEmpty())
          .filter(
              line -> line.matches("(vendor_id|cpu family|model|stepping|microcode|flags)\\b.*"))
          .collect(joining("\n"));
    }
  }

  /** Changes with all that a snapshot depends on but its size, so a stale one is never found. */
  private String generation(Template template) {
    return Digests.of(
            environment
                + List.of(
                    template.kernel().getFileName(),
                    template.initramfs().getFileName(),
                    template.root().getFileName()))
        .substring(0, 24);
  }

  long hostMib(Shape shape) {
    return backend.hostMib(shape);
  }

  Guest start(Template template, Shape shape) throws IOException {
    if (snapshotter.isEmpty()) {
      return Guest.connect(
          backend.boot(template.machine(shape)), shape, Start.BOOTED, defaults, patience);
    }
    return snapshots
        .computeIfAbsent(
            template.machine(shape),
            machine ->
                new Snapshot(
                    snapshotter.get(),
                    machine,
                    directory.resolve(
                        generation(template) + "-" + shape.memoryMib() + "-" + shape.vcpus()),
                    workspace,
                    defaults,
                    patience))
        .restore();
  }

  /** Only safe while no other process uses the home. */
  public void removeAllBut(List<Template> used) throws IOException {
    List<String> current = used.stream().map(this::generation).toList();
    for (Path snapshot : Disk.list(directory)) {
      if (snapshotter.isPresent()
          && current.stream().noneMatch(snapshot.getFileName().toString()::startsWith)) {
        Disk.removeTree(snapshot);
      }
    }
  }

  void closeIdleSnapshots(Machine kept) {
    snapshots.forEach(
        (machine, snapshot) -> {
          if (!machine.equals(kept)) {
            snapshot.closeIfIdle(IDLE_SNAPSHOT);
          }
        });
  }
}
