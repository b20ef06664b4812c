package dev.portfire.vmm;

import dev.portfire.model.Disk;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Timing;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Firecracker saves memory to a plain file and loads it from one, so those files are on the jail's
 * {@link Stage}.
 */
final class FirecrackerKeeper extends JailKeeper {
  private static final String NEW = "new";
  private static final long MAX_STATE_BYTES = 32 << 20;
  private static final int BUCKET_MS = 100;

  private final Firecracker firecracker;
  private final FirecrackerApi api;
  private final Patience patience;
  private final ReentrantLock staging = new ReentrantLock(true);

  FirecrackerKeeper(Firecracker firecracker, Jails jails, FirecrackerApi api, Patience patience) {
    super(jails);
    this.firecracker = firecracker;
    this.api = api;
    this.patience = patience;
  }

  void addDrives(Path socket) throws IOException {
    for (String slot : Drives.SLOTS) {
      api.put(
          socket,
          "/drives/" + slot,
          Map.of(
              "drive_id",
              slot,
              "path_on_host",
              slot,
              "is_root_device",
              false,
              "is_read_only",
              !Drives.isWritable(slot),
              "cache_type",
              slot.startsWith("w") ? "Writeback" : "Unsafe"));
    }
  }

  Outfit.Maker outfit(Machine machine, Drives drives, Sparse.Source scratch) {
    return manifest -> {
      Outfit plain = Outfit.of(drives, scratch).make(manifest);
      Path stage = Stage.make(manifest);
      Map<String, Path> writable = new HashMap<>(plain.writable());
      for (String part : Snapshotter.FILES) {
        writable.put(
            NEW + part, Disk.chmod(Files.createFile(stage.resolve(NEW + part)), "rw-rw-rw-"));
      }
      return new Outfit(
          writable, plain.readable(), Math.max(plain.largest(), machine.memoryBytes()));
    };
  }

  @Override
  public String fingerprint() {
    return firecracker.fingerprint();
  }

  @Override
  public long stagingMib(Shape shape) {
    return shape.memoryMib();
  }

  @Override
  public LastingVm boot(Machine machine, Drives drives, @Nullable Image image) throws IOException {
    return adorn(
        firecracker.boot(machine, false, outfit(machine, drives, diskOf(machine, image))), machine);
  }

  /** The VM maps the staged memory for as long as it lives. */
  @Override
  public LastingVm load(Machine machine, Drives drives, Image image) throws IOException {
    Outfit.Maker staged =
        manifest -> {
          try (var _ = image.timing().except(Timing.Share.VMM)) {
            Outfit plain = outfit(machine, drives, image.open(Image.DISK)).make(manifest);
            Map<String, Path> readable = new HashMap<>(plain.readable());
            for (String part : Snapshotter.FILES) {
              Path file = Stage.find(manifest).orElseThrow().resolve(part);
              Sparse.write(file, 0, image.open(part));
              readable.put(part, file);
            }
            return new Outfit(plain.writable(), readable, plain.largest());
          }
        };
    var plan =
        new Jail.Plan(
            false,
            hostBytes(machine, true),
            Map.of("root", machine.root()),
            null,
            List.of(),
            staged);
    try (var _ = image.timing().lap(Timing.Share.VMM)) {
      return adorn(firecracker.load(plan, patience.boot()), machine);
    }
  }

  /** A loaded VM that touches a hole in its staged memory fills that, and then copies the page. */
  private static long hostBytes(Machine machine, boolean loaded) {
    return (loaded ? 2 : 1) * machine.memoryBytes() + Firecracker.OVERHEAD_BYTES;
  }

  @Override
  JailedVm.Dialer dialer(Jail jail) {
    return deadline -> Firecracker.dial(jail, deadline);
  }

  @Override
  void pace(Jail jail, long bytesPerSecond, long operationsPerSecond) throws IOException {
    Path socket = firecracker.awaitApi(jail);
    Map<String, Object> limiter =
        Map.of("bandwidth", bucket(bytesPerSecond), "ops", bucket(operationsPerSecond));
    for (String slot : Drives.SLOTS) {
      api.patch(socket, "/drives/" + slot, Map.of("drive_id", slot, "rate_limiter", limiter));
    }
  }

  private static Map<String, Object> bucket(long perSecond) {
    return Map.of("size", Math.max(1, perSecond * BUCKET_MS / 1000), "refill_time", BUCKET_MS);
  }

  @Override
  void stop(Jail jail, Machine machine, Image into, boolean withMemory) throws IOException {
    Path socket = firecracker.awaitApi(jail);
    if (!withMemory) {
      api.patch(socket, "/vm", Map.of("state", "Paused"));
      return;
    }
    Path stage =
        Stage.find(jail.manifest())
            .orElseThrow(() -> new IOException("its directory in /dev/shm was removed"));
    long usual = hostBytes(machine, Files.exists(stage.resolve(Image.MEMORY)));
    takeTurn(patience.image(machine.shape()));
    try (var undo = new Undo()) {
      undo.own(staging::unlock);
      jail.limitMemory(usual + machine.memoryBytes()); // its cgroup pays for the stage
      undo.own(() -> jail.limitMemory(usual));
      undo.own(() -> clear(jail));
      try (var _ = into.timing().lap(Timing.Share.VMM)) {
        api.patch(socket, "/vm", Map.of("state", "Paused"));
        api.put(
            socket,
            "/snapshot/create",
            Map.of(
                "snapshot_type",
                "Full",
                "snapshot_path",
                NEW + Image.STATE,
                "mem_file_path",
                NEW + Image.MEMORY),
            patience.image(machine.shape()));
      }
      into.save(
          Image.STATE,
          sink -> Sparse.read(stage.resolve(NEW + Image.STATE), MAX_STATE_BYTES, sink));
      into.save(
          Image.MEMORY,
          sink -> Sparse.read(stage.resolve(NEW + Image.MEMORY), machine.memoryBytes(), sink));
    }
  }

  private void takeTurn(Duration limit) throws IOException {
    try {
      if (!staging.tryLock(limit.toNanos(), TimeUnit.NANOSECONDS)) {
        throw new IOException("too many other VMs are being saved");
      }
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
  }

  private static void clear(Jail jail) throws IOException {
    for (Path stage : Stage.find(jail.manifest()).stream().toList()) {
      for (String part : Snapshotter.FILES) {
        Files.write(stage.resolve(NEW + part), new byte[0]);
      }
    }
  }

  @Override
  void halt(Jail jail) throws IOException {
    api.patch(firecracker.awaitApi(jail), "/vm", Map.of("state", "Paused"));
  }

  /**
   * A snapshot resets the guest's vsock connections. A daemon that died during one left the stage
   * full.
   */
  @Override
  boolean proceed(Jail jail, boolean saved) throws IOException {
    api.patch(firecracker.awaitApi(jail), "/vm", Map.of("state", "Resumed"));
    clear(jail);
    return !saved;
  }
}
