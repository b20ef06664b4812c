package dev.portfire.vmm;

import dev.portfire.model.Deadline;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Timing;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Under QEMU a VM's memory travels in its migration stream, and so is never in a file unencrypted.
 */
final class QemuKeeper extends JailKeeper {
  private static final String SOCKET = "image.sock";

  private final Qemu qemu;
  private final Patience patience;

  QemuKeeper(Qemu qemu, Jails jails, Patience patience) {
    super(jails);
    this.qemu = qemu;
    this.patience = patience;
  }

  /** The scratch disk does not survive the host, so nothing waits for it to reach the platter. */
  static void addDrives(List<String> arguments) {
    for (String slot : Drives.SLOTS) {
      String mode =
          !Drives.isWritable(slot)
              ? "readonly=on"
              : slot.equals(Image.DISK) ? "werror=report,cache=unsafe" : "werror=report";
      Collections.addAll(
          arguments,
          "-drive",
          "if=none,id=%1$s,file=%1$s,format=raw,file.locking=off,%2$s".formatted(slot, mode),
          "-device",
          "virtio-blk-device,drive=" + slot);
    }
  }

  @Override
  public String fingerprint() {
    return qemu.fingerprint();
  }

  @Override
  public long stagingMib(Shape shape) {
    return 0;
  }

  @Override
  public LastingVm boot(Machine machine, Drives drives, @Nullable Image image) throws IOException {
    return adorn(qemu.boot(machine, false, Outfit.of(drives, diskOf(machine, image))), machine);
  }

  @Override
  public LastingVm load(Machine machine, Drives drives, Image image) throws IOException {
    Timing timing = image.timing();
    Outfit.Maker outfit =
        manifest -> {
          try (var _ = timing.except(Timing.Share.VMM)) {
            return Outfit.of(drives, image.open(Image.DISK)).make(manifest);
          }
        };
    Sparse.Source state =
        into -> {
          try (var _ = timing.except(Timing.Share.VMM)) {
            return image
                .open(Image.MEMORY)
                .pour(
                    (offset, data, from, length) -> {
                      try (var _ = timing.lap(Timing.Share.VMM)) {
                        into.put(offset, data, from, length);
                      }
                    });
          }
        };
    try (var _ = timing.lap(Timing.Share.VMM)) {
      return adorn(
          qemu.load(
              Qemu.incoming(machine, "memory-backend-ram", null).with(outfit),
              state,
              patience.image(machine.shape())),
          machine);
    }
  }

  @Override
  JailedVm.Dialer dialer(Jail jail) {
    return deadline -> jail.connect("agent.sock", deadline);
  }

  private static Qmp monitor(Jail jail, Deadline deadline) throws IOException {
    return new Qmp(jail.connect("qmp.sock", deadline), deadline);
  }

  @Override
  void pace(Jail jail, long bytesPerSecond, long operationsPerSecond) throws IOException {
    try (Qmp qmp = monitor(jail, Deadline.in(patience.answer()))) {
      qmp.greet();
      for (String slot : Drives.SLOTS) {
        qmp.execute(
            "block_set_io_throttle",
            Map.of(
                "device",
                slot,
                "bps",
                bytesPerSecond,
                "bps_rd",
                0,
                "bps_wr",
                0,
                "iops",
                operationsPerSecond,
                "iops_rd",
                0,
                "iops_wr",
                0));
      }
    }
  }

  @Override
  void stop(Jail jail, Machine machine, Image into, boolean withMemory) throws IOException {
    var deadline = Deadline.in(patience.image(machine.shape()));
    Path ours = jail.manifest().resolve(SOCKET);
    Files.deleteIfExists(ours);
    try (var _ = into.timing().lap(Timing.Share.VMM);
        ServerSocketChannel listener = Sockets.listen(jail.manifest(), SOCKET)) {
      Qmp.lend(jail.exchange().resolve("qmp.sock"), ours, "image", deadline);
      try (SocketChannel stream = listener.accept();
          var _ = Watchdog.closing(stream, deadline.left());
          Qmp qmp = monitor(jail, deadline)) {
        qmp.prepareMigration();
        qmp.execute("stop", Map.of());
        if (withMemory) {
          qmp.execute("migrate-set-parameters", Map.of("max-bandwidth", 1L << 40));
          qmp.execute("migrate", Map.of("uri", "fd:image"));
          try (var _ = into.timing().except(Timing.Share.VMM)) {
            into.save(Image.MEMORY, sink -> receive(stream, machine, into.timing(), sink));
          }
          qmp.awaitMigration();
        }
      }
    }
  }

  private static long receive(
      SocketChannel stream, Machine machine, Timing timing, Sparse.Sink sink) throws IOException {
    InputStream in = Channels.newInputStream(stream);
    byte[] chunk = new byte[Sparse.CHUNK];
    for (long at = 0; at < machine.memoryBytes() * 9 / 8; at += chunk.length) {
      int length;
      try (var _ = timing.lap(Timing.Share.VMM)) {
        length = in.readNBytes(chunk, 0, chunk.length);
      }
      sink.put(at, chunk, 0, length);
      if (length < chunk.length) {
        return at + length;
      }
    }
    throw new IOException("QEMU sent more than the VM's memory");
  }

  @Override
  void halt(Jail jail) throws IOException {
    try (Qmp qmp = monitor(jail, Deadline.in(patience.answer()))) {
      qmp.greet();
      qmp.execute("stop", Map.of());
    }
  }

  /** A migration that has lost its reader takes a moment to give up. */
  @Override
  boolean proceed(Jail jail, boolean saved) throws IOException {
    var deadline = Deadline.in(patience.answer());
    return jail.retry(
        deadline,
        () -> {
          try (Qmp qmp = monitor(jail, deadline)) {
            qmp.greet();
            qmp.execute("migrate_cancel", Map.of());
            if (!qmp.execute("query-migrate", Map.of())
                .path("status")
                .asText()
                .matches("|completed|failed|cancelled")) {
              throw new IOException("QEMU is still migrating");
            }
            qmp.execute("cont", Map.of());
            return true;
          }
        });
  }
}
