package dev.portfire.vmm;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.portfire.model.Deadline;
import dev.portfire.model.Isolation;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Firecracker, under its jailer or alone. Paths here are relative to its working directory. */
final class Firecracker implements Backend, Snapshotter {
  static final long OVERHEAD_BYTES = 128L << 20;
  private static final int AGENT_PORT = 1024;
  private static final String BOOT_ARGUMENTS =
      "console=ttyS0 quiet loglevel=1 reboot=k panic=-1 swiotlb=noforce cryptomgr.notests"
          + " i8042.noaux i8042.nomux i8042.nopnp i8042.dumbkbd";

  private final Jails jails;
  private final Isolation isolation;
  private final String version;
  private final FirecrackerApi api;
  private final Patience patience;
  private final FirecrackerKeeper keeper;

  Firecracker(Jails jails, Isolation isolation, String version, Patience patience) {
    FirecrackerRelease.requireSupported(version);
    this.jails = jails;
    this.isolation = isolation;
    this.version = version;
    this.api = new FirecrackerApi(patience);
    this.patience = patience;
    this.keeper = new FirecrackerKeeper(this, jails, api, patience);
  }

  @Override
  public Isolation isolation() {
    return isolation;
  }

  @Override
  public long hostMib(Shape shape) {
    return shape.memoryMib() + (OVERHEAD_BYTES >> 20);
  }

  @Override
  public String description() {
    return version + (isolation == Isolation.MICROVM ? ", under its jailer" : ", with no jailer");
  }

  @Override
  public Optional<Snapshotter> snapshotter() {
    return Optional.of(this);
  }

  @Override
  public Optional<Keeper> keeper() {
    return Optional.of(keeper);
  }

  @Override
  public String fingerprint() {
    return version + " " + BOOT_ARGUMENTS + " root vsock";
  }

  @Override
  public Vm boot(Machine machine) throws IOException {
    return boot(machine, false, _ -> Outfit.NONE);
  }

  JailedVm boot(Machine machine, boolean template, Outfit.Maker outfit) throws IOException {
    // A template's memory is charged once more, as page cache, while it is written out.
    long memory = (template ? 2 : 1) * machine.memoryBytes() + OVERHEAD_BYTES;
    return JailedVm.start(
        jails,
        new Jail.Plan(template, memory, machine.files(), null, List.of(), outfit),
        (jail, _) -> {
          Path socket = awaitApi(jail);
          if (template || !machine.isWritable()) { // root in a guest could fill the disk with it
            api.put(socket, "/serial", Map.of("serial_out_path", "io/" + Jail.CONSOLE));
          }
          api.put(
              socket,
              "/machine-config",
              Map.of(
                  "vcpu_count",
                  machine.shape().vcpus(),
                  "mem_size_mib",
                  machine.shape().memoryMib()));
          api.put(
              socket,
              "/boot-source",
              Map.of(
                  "kernel_image_path",
                  "kernel",
                  "initrd_path",
                  "initramfs",
                  "boot_args",
                  machine.bootArguments(BOOT_ARGUMENTS)));
          api.put(
              socket,
              "/drives/root",
              Map.of(
                  "drive_id",
                  "root",
                  "path_on_host",
                  "root",
                  "is_root_device",
                  false,
                  "is_read_only",
                  true));
          if (machine.isWritable()) {
            keeper.addDrives(socket);
          }
          api.put(socket, "/vsock", Map.of("guest_cid", 3, "uds_path", "io/agent.sock"));
          api.put(socket, "/actions", Map.of("action_type", "InstanceStart"));
          return deadline -> dial(jail, deadline);
        });
  }

  @Override
  public void capture(Machine machine, Preparation preparation, Path directory) throws IOException {
    boot(machine, true, Outfit.ofTemplate(machine))
        .capture(
            preparation,
            jail -> {
              Path socket = awaitApi(jail);
              api.patch(socket, "/vm", Map.of("state", "Paused"));
              api.put(
                  socket,
                  "/snapshot/create",
                  Map.of(
                      "snapshot_type",
                      "Full",
                      "snapshot_path",
                      "io/state",
                      "mem_file_path",
                      "io/memory"));
            },
            directory);
  }

  @Override
  public Source open(Machine machine, Path directory) {
    var files =
        Map.of(
            "root",
            machine.root(),
            "memory",
            directory.resolve("memory"),
            "state",
            directory.resolve("state"));
    var plan = new Jail.Plan(false, machine.memoryBytes() + OVERHEAD_BYTES, files, null, List.of());
    return new Source() {
      @Override
      public Vm restore() throws IOException {
        return load(plan, patience.answer());
      }

      @Override
      public LastingVm restore(Drives drives) throws IOException {
        return keeper.adorn(
            load(
                plan.with(keeper.outfit(machine, drives, Outfit.copyOf(directory))),
                patience.answer()),
            machine);
      }

      @Override
      public void close() {}
    };
  }

  JailedVm load(Jail.Plan plan, Duration limit) throws IOException {
    return JailedVm.start(
        jails,
        plan,
        (jail, _) -> {
          api.put(
              awaitApi(jail),
              "/snapshot/load",
              Map.of(
                  "snapshot_path",
                  "state",
                  "mem_backend",
                  Map.of("backend_type", "File", "backend_path", "memory"),
                  "resume_vm",
                  true),
              limit);
          return deadline -> dial(jail, deadline);
        });
  }

  Path awaitApi(Jail jail) throws IOException {
    jail.connect("api.sock", Deadline.in(patience.answer())).close();
    return jail.exchange().resolve("api.sock");
  }

  /** Until the agent listens, Firecracker hangs up without a word. */
  static SocketChannel dial(Jail jail, Deadline deadline) throws IOException {
    return jail.retry(
        deadline,
        () -> {
          try (var undo = new Undo()) {
            SocketChannel socket = undo.own(Sockets.connect(jail.exchange().resolve("agent.sock")));
            try (var _ = Watchdog.closing(socket, deadline.left())) {
              Channels.newOutputStream(socket)
                  .write(("CONNECT " + AGENT_PORT + "\n").getBytes(US_ASCII));
              if (!Sockets.readLine(Channels.newInputStream(socket), 32).startsWith("OK ")) {
                throw new IOException("Firecracker's vsock gave no OK");
              }
            }
            return undo.keep(socket);
          }
        });
  }

  @Override
  public void close() {
    jails.close();
    api.close();
  }
}
