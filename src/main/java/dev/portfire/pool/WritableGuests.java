package dev.portfire.pool;

import dev.portfire.model.Digests;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.template.Template;
import dev.portfire.vmm.Blank;
import dev.portfire.vmm.Drives;
import dev.portfire.vmm.Image;
import dev.portfire.vmm.Keeper;
import dev.portfire.vmm.Machine;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Starts the guests that sandboxes live in: from a pool, from a template, or from an image of their
 * own.
 */
public final class WritableGuests implements Closeable {
  private final Guests guests;
  private final Blank blank;
  private final Template base;
  private final Fitting usual;
  private final Pool pool;

  /** Nothing is started until a guest is asked for, or {@link #keepFilled} is called. */
  public WritableGuests(Guests guests, Blank blank, Template base, Fitting usual, int poolSize) {
    this.guests = guests;
    this.blank = blank;
    this.base = base;
    this.usual = usual;
    Machine machine = base.machine(usual.shape()).writableOn(blank);
    var drives = new Drives(usual.diskBytes(), List.of());
    pool =
        new Pool(
            guests,
            base,
            usual.limits(),
            PoolSize.fixed(poolSize),
            machine,
            () -> fitted(guests.start(base, machine, drives), usual));
  }

  public void keepFilled() {
    pool.keepFilled(() -> {});
  }

  /** What the full pool takes of the host's memory. */
  public long poolMib() {
    return pool.size() * hostMib(usual.shape());
  }

  public int warm() {
    return pool.warm();
  }

  public long hostMib(Shape shape) {
    return guests.hostMib(shape);
  }

  public Keeper keeper() {
    return guests.keeper();
  }

  public Blank blank() {
    return blank;
  }

  /** Differs between processors that cannot run each other's memory images. */
  public static String processor() throws IOException {
    return Digests.of(Guests.processor().replaceAll("(?m)^(microcode|flags)\\b.*$", ""));
  }

  public Machine machine(Template template, Shape shape) {
    return template.machine(shape).writableOn(blank);
  }

  /** A clean one. The caller owns it. */
  public Guest lease(Template template, Fitting fitting, Drives drives) throws IOException {
    boolean pooled =
        template.equals(base)
            && fitting.shape().equals(usual.shape())
            && fitting.diskBytes() == usual.diskBytes()
            && drives.volumes().isEmpty();
    Guest warm = pooled ? pool.takeWarm() : null;
    return limited(
        warm != null ? warm : guests.start(template, machine(template, fitting.shape()), drives),
        fitting);
  }

  /** With its memory, and so with its processes, which are still frozen. */
  public Guest load(Template template, Fitting fitting, Drives drives, Image image)
      throws IOException {
    Machine machine = machine(template, fitting.shape());
    return limited(
        guests.connect(keeper().load(machine, drives, image), template, machine, Start.RESTORED),
        fitting);
  }

  /** From the image's disk alone, or from an empty one. No warm-up runs. */
  public Guest boot(Template template, Fitting fitting, Drives drives, @Nullable Image image)
      throws IOException {
    Machine machine = machine(template, fitting.shape());
    return limited(
        guests.connect(keeper().boot(machine, drives, image), template, machine, Start.BOOTED),
        fitting);
  }

  private static Guest fitted(Guest guest, Fitting fitting) throws IOException {
    try (var undo = new Undo()) {
      undo.own(guest).fit(fitting);
      return undo.keep(guest);
    }
  }

  private static Guest limited(Guest guest, Fitting fitting) throws IOException {
    try (var undo = new Undo()) {
      undo.own(fitted(guest, fitting)).limitCpu(fitting.limits().cpuPercent());
      return undo.keep(guest);
    }
  }

  @Override
  public void close() {
    pool.close();
  }
}
