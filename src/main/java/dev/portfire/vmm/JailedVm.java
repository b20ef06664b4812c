package dev.portfire.vmm;

import dev.portfire.model.Deadline;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;

/** A VM in a jail. Back ends differ only in how its agent is reached. */
class JailedVm implements Vm {
  /** What the VMM's own threads may use, on top of the guest's share. */
  private static final int CPU_HEADROOM_PERCENT = 50;

  interface Dialer {
    SocketChannel dial(Deadline deadline) throws IOException;
  }

  /** Brings a VMM that has just been started to where its guest runs. */
  interface Starter {
    Dialer start(Jail jail, Undo undo) throws IOException;
  }

  private final Jail jail;
  private final Dialer dialer;
  private final Undo resources;

  /** Takes the other's place. */
  JailedVm(JailedVm started) {
    this(started.jail, started.dialer, started.resources);
  }

  JailedVm(Jail jail, Dialer dialer, Undo resources) {
    this.jail = jail;
    this.dialer = dialer;
    this.resources = resources;
  }

  /** One that an earlier daemon started. */
  static JailedVm adopt(Jail jail, Dialer dialer) {
    var resources = new Undo();
    return new JailedVm(resources.own(jail), dialer, resources);
  }

  static JailedVm start(Jails jails, Jail.Plan plan, Starter starter) throws IOException {
    try (var undo = new Undo()) {
      Jail jail = undo.own(jails.create(plan));
      try {
        Dialer dialer = starter.start(jail, undo);
        return new JailedVm(jail, dialer, undo.handOver());
      } catch (IOException e) {
        throw jail.explain(e);
      }
    }
  }

  /** Writes a paused or running VM's state into the jail's exchange directory. */
  interface Saver {
    void save(Jail jail) throws IOException;
  }

  /** Prepares, saves and ends this VM. */
  void capture(Snapshotter.Preparation preparation, Saver saver, Path directory)
      throws IOException {
    try (var _ = preparation.prepare(this)) {
      saver.save(jail);
      jail.takeSnapshot(directory);
    } catch (IOException e) {
      throw explain(e);
    } finally {
      close();
    }
  }

  Jail jail() {
    return jail;
  }

  @Override
  public String id() {
    return jail.id();
  }

  @Override
  public SocketChannel connect(Deadline deadline) throws IOException {
    return dialer.dial(deadline);
  }

  @Override
  public void limitCpu(long percent) throws IOException {
    jail.limitCpu(percent + CPU_HEADROOM_PERCENT);
  }

  @Override
  public boolean isRunning() throws IOException {
    return jail.isRunning();
  }

  @Override
  public IOException explain(IOException failure) {
    return jail.explain(failure);
  }

  @Override
  public synchronized void close() {
    resources.close();
  }
}
