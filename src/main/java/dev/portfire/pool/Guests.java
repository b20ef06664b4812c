package dev.portfire.pool;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.profile.Guard;
import dev.portfire.template.Kernel;
import dev.portfire.template.ParkedPython;
import dev.portfire.template.Template;
import dev.portfire.template.Traits;
import dev.portfire.vmm.Backend;
import dev.portfire.vmm.Drives;
import dev.portfire.vmm.Keeper;
import dev.portfire.vmm.Machine;
import dev.portfire.vmm.Owner;
import dev.portfire.vmm.Snapshotter;
import dev.portfire.vmm.Vm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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
  private final Map<String, Snapshot> snapshots = new ConcurrentHashMap<>();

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
            Kernel.fingerprint(),
            Arrays.toString(Guard.USUAL.filter().array()),
            GuestProcess.Allowance.of(defaults).toString());
  }

  static String processor() throws IOException {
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
                    template.root().getFileName())
                + (template.traits().equals(Traits.BASE) ? "" : template.digest()))
        .substring(0, 24);
  }

  public Isolation isolation() {
    return backend.isolation();
  }

  long hostMib(Shape shape) {
    return backend.hostMib(shape);
  }

  Guest start(Template template, Shape shape) throws IOException {
    if (snapshotter.isEmpty()) {
      return Guest.connect(
          backend.boot(template.machine(shape)),
          shape,
          template.traits(),
          Start.BOOTED,
          defaults,
          patience);
    }
    return snapshotOf(template, template.machine(shape)).restore(null);
  }

  Guest start(Template template, Machine writable, Drives drives) throws IOException {
    if (snapshotter.isPresent()) {
      return snapshotOf(template, writable).restore(drives);
    }
    try (var undo = new Undo()) {
      Guest guest =
          undo.own(
              connect(keeper().boot(writable, drives, null), template, writable, Start.BOOTED));
      if (!template.traits().warmUp().isEmpty()) {
        guest.prepareWritable();
      }
      return undo.keep(guest);
    }
  }

  /** Shows that a run can have a VM of it, and leaves the snapshot made. */
  public void tryOut(Template template) throws IOException {
    start(template, Shape.of(defaults)).close();
  }

  /** What that takes of the host's memory. */
  public long usualMib() {
    return hostMib(Shape.of(defaults));
  }

  Guest connect(Vm vm, Template template, Machine machine, Start start) throws IOException {
    return Guest.connect(vm, machine.shape(), template.traits(), start, defaults, patience);
  }

  Keeper keeper() {
    return backend
        .keeper()
        .orElseThrow(
            () ->
                new Refusal(
                    ErrorCode.ISOLATION_UNAVAILABLE, "this host's back end has no sandboxes"));
  }

  private Snapshot snapshotOf(Template template, Machine machine) {
    String name =
        generation(template)
            + "-"
            + machine.shape().memoryMib()
            + "-"
            + machine.shape().vcpus()
            + (machine.isWritable() ? "-writable" : "");
    return snapshots.computeIfAbsent(
        name,
        _ ->
            new Snapshot(
                snapshotter.orElseThrow(),
                machine,
                template.traits(),
                directory.resolve(name),
                workspace,
                defaults,
                patience));
  }

  /** Only safe while no other process uses the home. */
  public void removeAllBut(List<Template> used) throws IOException {
    if (snapshotter.isPresent()) {
      for (Path snapshot : storedBeside(used)) {
        remove(snapshot);
      }
    }
  }

  /** The snapshots on the disk, with their locks, that are of none of these. */
  public List<Path> storedBeside(List<Template> templates) throws IOException {
    Set<String> generations = templates.stream().map(this::generation).collect(toSet());
    return Disk.list(directory).stream()
        .filter(path -> !generations.contains(path.getFileName().toString().split("-", 2)[0]))
        .toList();
  }

  public Instant lastUse(Path stored) throws IOException {
    Snapshot open = snapshots.get(stored.getFileName().toString());
    return open == null ? Files.getLastModifiedTime(stored).toInstant() : open.lastUse();
  }

  /** Unless it is being made or restored from. Only safe while no other process uses the home. */
  public void remove(Path stored) throws IOException {
    String name = stored.getFileName().toString();
    Snapshot known = snapshots.get(name);
    if (known != null) {
      known.remove();
      return;
    }
    Path bin = workspace.resolve(Ids.next());
    // While the name is being looked at, nobody can begin to use it.
    snapshots.computeIfAbsent(
        name.replaceFirst("\\.lock$", ""),
        _ -> {
          Undo.quietly(() -> Files.move(stored, bin));
          return null;
        });
    Disk.removeTree(bin);
  }

  /** Of those that are writable, or not, as the kept one is. */
  void closeIdleSnapshots(Machine kept) {
    for (Snapshot snapshot : snapshots.values()) {
      if (!snapshot.machine().equals(kept)
          && snapshot.machine().isWritable() == kept.isWritable()) {
        snapshot.closeIfIdle(IDLE_SNAPSHOT);
      }
    }
  }
}
