package dev.portfire.vmm;

import dev.portfire.model.Deadline;
import dev.portfire.model.Disk;
import dev.portfire.model.Isolation;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** QEMU's emulator, for hosts without KVM. It has real snapshots, but is no security boundary. */
final class Qemu implements Backend, Snapshotter {
  /** Translated code, and QEMU itself. */
  private static final long OVERHEAD_BYTES = 384L << 20;

  /** No speculation reaches through an emulator, so the guest's defences against it only cost. */
  private static final String BOOT_ARGUMENTS =
      "console=ttyS0 quiet loglevel=1 reboot=t panic=-1 mitigations=off tsc=reliable"
          + " cryptomgr.notests";

  private final Jails jails;
  private final String version;
  private final String confinement;
  private final long cycleCounterKhz;
  private final Patience patience;
  private final QemuKeeper keeper;

  Qemu(Jails jails, String version, String confinement, long cycleCounterKhz, Patience patience) {
    this.jails = jails;
    this.version = version;
    this.confinement = confinement;
    this.cycleCounterKhz = cycleCounterKhz;
    this.patience = patience;
    this.keeper = new QemuKeeper(this, jails, patience);
  }

  @Override
  public Isolation isolation() {
    return Isolation.EMULATED;
  }

  @Override
  public long hostMib(Shape shape) {
    return shape.memoryMib() + (OVERHEAD_BYTES >> 20);
  }

  @Override
  public String description() {
    return version + ", confined by " + confinement;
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
    return String.join(" ", version, BOOT_ARGUMENTS, arguments(new Shape(0, 1), "").toString());
  }

  /**
   * The processor is x86-64-v2, which current Python wheels need. Without {@code arat} the guest
   * distrusts its timer, and then ticks 250 times a second even when it is idle.
   */
  private static List<String> arguments(Shape shape, String memory) {
    return new ArrayList<>(
        List.of(
            "-nodefaults",
            "-no-user-config",
            "-no-reboot",
            "-display",
            "none",
            "-sandbox",
            "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
            "-machine",
            "microvm,memory-backend=ram,pic=off,rtc=on,ioapic2=off,auto-kernel-cmdline=off",
            "-accel",
            "tcg,tb-size=128",
            "-cpu",
            "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+arat,-svm",
            "-smp",
            Integer.toString(shape.vcpus()),
            "-m",
            shape.memoryMib() + "M",
            "-object",
            memory + ",id=ram,size=" + shape.memoryMib() + "M",
            "-global",
            "virtio-mmio.force-legacy=false",
            "-drive",
            "if=none,id=root,file=root,format=raw,readonly=on,file.locking=off",
            "-device",
            "virtio-blk-device,drive=root",
            "-device",
            "virtio-serial-device,max_ports=2",
            "-chardev",
            "socket,id=agent,path=io/agent.sock,server=on,wait=off",
            "-device",
            "virtserialport,chardev=agent,nr=1",
            "-qmp",
            "unix:io/qmp.sock,server=on,wait=off"));
  }

  /** The unused interval timer wakes QEMU 36 times a second, but saved sandboxes have one. */
  private static List<String> arguments(Machine machine, String memory) {
    List<String> arguments = arguments(machine.shape(), memory);
    if (machine.isWritable()) {
      QemuKeeper.addDrives(arguments);
    } else {
      Collections.addAll(arguments, "-machine", "pit=off");
    }
    return arguments;
  }

  JailedVm boot(Machine machine, boolean template, Outfit.Maker outfit) throws IOException {
    List<String> arguments =
        arguments(
            machine,
            template ? "memory-backend-file,mem-path=io/memory,share=on" : "memory-backend-ram");
    // Under emulation the guest's own timing of the cycle counter often fails, and then it hangs.
    Collections.addAll(
        arguments,
        "-serial",
        // Root in a guest could fill the disk with it.
        template || !machine.isWritable() ? "file:io/" + Jail.CONSOLE : "null",
        "-kernel",
        "kernel",
        "-initrd",
        "initramfs",
        "-append",
        machine.bootArguments(BOOT_ARGUMENTS) + " tsc_early_khz=" + cycleCounterKhz);
    var plan =
        new Jail.Plan(template, hostMemory(machine), machine.files(), null, arguments, outfit);
    return JailedVm.start(
        jails, plan, (jail, _) -> deadline -> jail.connect("agent.sock", deadline));
  }

  @Override
  public Vm boot(Machine machine) throws IOException {
    return boot(machine, false, _ -> Outfit.NONE);
  }

  /** A page that no VM has touched yet is charged twice: in the shared file, and as a copy. */
  private static long hostMemory(Machine machine) {
    return 2 * machine.memoryBytes() + OVERHEAD_BYTES;
  }

  @Override
  public void capture(Machine machine, Preparation preparation, Path directory) throws IOException {
    boot(machine, true, Outfit.ofTemplate(machine)).capture(preparation, this::save, directory);
  }

  private void save(Jail jail) throws IOException {
    var deadline = Deadline.in(patience.boot());
    try (var qmp = new Qmp(jail.connect("qmp.sock", deadline), deadline);
        ServerSocketChannel listener = Sockets.listen(jail.exchange(), "state.sock");
        var _ = Watchdog.closing(listener, deadline.left())) {
      Disk.chmod(jail.exchange().resolve("state.sock"), "rw-rw-rw-");
      qmp.prepareMigration();
      qmp.execute("stop", Map.of());
      qmp.execute("migrate", Map.of("uri", "unix:io/state.sock"));
      try (SocketChannel state = listener.accept();
          var _ = Watchdog.closing(state, deadline.left());
          OutputStream file =
              Files.newOutputStream(jail.exchange().resolve("state"), LinkOption.NOFOLLOW_LINKS)) {
        Channels.newInputStream(state).transferTo(file);
      }
      qmp.awaitMigration();
    }
  }

  @Override
  public Source open(Machine machine, Path directory) throws IOException {
    byte[] state = Files.readAllBytes(directory.resolve("state"));
    Libc.Descriptor memory = SealedCopy.of(directory.resolve("memory"));
    Jail.Plan plan =
        incoming(
            machine, "memory-backend-file,mem-path=/proc/self/fd/3,share=off", memory.sharedPath());
    Sparse.Source saved =
        into -> {
          into.put(0, state, 0, state.length);
          return state.length;
        };
    return new Source() {
      @Override
      public Vm restore() throws IOException {
        return load(plan, saved, patience.answer());
      }

      @Override
      public LastingVm restore(Drives drives) throws IOException {
        return keeper.adorn(
            load(plan.with(Outfit.of(drives, Outfit.copyOf(directory))), saved, patience.answer()),
            machine);
      }

      @Override
      public void close() throws IOException {
        memory.close();
      }
    };
  }

  static Jail.Plan incoming(Machine machine, String memory, @Nullable Path sealed) {
    List<String> arguments = arguments(machine, memory);
    Collections.addAll(arguments, "-serial", "null", "-incoming", "defer");
    return new Jail.Plan(
        false, hostMemory(machine), Map.of("root", machine.root()), sealed, arguments);
  }

  JailedVm load(Jail.Plan plan, Sparse.Source state, Duration limit) throws IOException {
    return JailedVm.start(jails, plan, (jail, undo) -> load(jail, undo, state, Deadline.in(limit)));
  }

  private static JailedVm.Dialer load(Jail jail, Undo undo, Sparse.Source state, Deadline deadline)
      throws IOException {
    // It was saved with its port connected. This way the guest sees no break.
    SocketChannel agent = undo.own(jail.connect("agent.sock", deadline));
    try (var qmp = new Qmp(jail.connect("qmp.sock", deadline), deadline)) {
      qmp.prepareMigration();
      qmp.execute("migrate-incoming", Map.of("uri", "unix:io/state.sock"));
      try (SocketChannel incoming = jail.connect("state.sock", deadline);
          var _ = Watchdog.closing(incoming, deadline.left())) {
        OutputStream out = Channels.newOutputStream(incoming);
        state.pour((_, data, from, length) -> out.write(data, from, length));
      }
      qmp.awaitMigration();
      qmp.execute("cont", Map.of());
    }
    return later -> agent.isOpen() ? agent : jail.connect("agent.sock", later);
  }

  @Override
  public void close() {
    jails.close();
  }
}
