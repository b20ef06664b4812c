package dev.portfire.pool;

import dev.portfire.channel.Agent;
import dev.portfire.channel.Channel;
import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Deadline;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.template.Kernel;
import dev.portfire.template.ParkedNode;
import dev.portfire.template.ParkedPython;
import dev.portfire.template.Toolchain;
import dev.portfire.template.Traits;
import dev.portfire.vmm.LastingVm;
import dev.portfire.vmm.Machine;
import dev.portfire.vmm.Vm;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A VM whose agent answers, and in which no user's code has run. One thread at a time owns it. */
public final class Guest implements Closeable {
  private static final int PARKED_PROCESS = 1;

  private final Vm vm;
  private final Agent agent;
  private final Shape shape;
  private final Traits traits;
  private final WarmUp warmUp;
  private final Patience patience;
  private volatile Runnable onClose = () -> {};
  private Start start;
  private long hostCpuPercent;
  private boolean hasNode;
  private @Nullable Fitting fitting;

  /** What the parked interpreter is held to while it waits. */
  private final GuestProcess.Allowance parkedAllowance;

  private Guest(
      Vm vm,
      Channel channel,
      Shape shape,
      Traits traits,
      Start start,
      Limits defaults,
      Patience patience) {
    this.vm = vm;
    this.agent = new Agent(channel, PARKED_PROCESS + 1);
    this.shape = shape;
    this.traits = traits;
    this.warmUp = new WarmUp(agent, traits, patience);
    this.start = start;
    this.patience = patience;
    this.parkedAllowance = GuestProcess.Allowance.of(defaults);
  }

  /** The VM belongs to the result, and is closed if this fails. */
  static Guest connect(
      Vm vm, Shape shape, Traits traits, Start start, Limits defaults, Patience patience)
      throws IOException {
    try (var undo = new Undo()) {
      undo.own(vm);
      try {
        Duration limit = start == Start.BOOTED ? patience.boot() : patience.answer();
        Channel channel = undo.own(greet(vm, Deadline.in(limit)));
        var guest = new Guest(vm, channel, shape, traits, start, defaults, patience);
        try (var _ = channel.within(limit, "get ready")) {
          // Clones must not share the snapshot's randomness.
          guest.agent.reseed().await();
          if (start == Start.BOOTED && !(vm instanceof LastingVm)) {
            guest.park();
          }
        }
        return undo.keep(guest);
      } catch (IOException e) {
        throw vm.explain(e);
      }
    }
  }

  /** A restored guest resets its vsock connections, and that can catch our first one. */
  public static Channel greet(Vm vm, Deadline deadline) throws IOException {
    for (int attempt = 1; ; attempt++) {
      SocketChannel socket = vm.connect(deadline);
      try {
        return Channel.open(socket, deadline.left());
      } catch (IOException e) {
        if (attempt == 3 || deadline.hasPassed() || !vm.isRunning()) {
          throw e;
        }
      }
    }
  }

  /** Makes a VM that has just been booted worth saving. */
  static Closeable prepareSnapshot(
      Vm vm, Machine machine, Traits traits, Limits defaults, Patience patience)
      throws IOException {
    try (var undo = new Undo()) {
      Channel channel = undo.own(greet(vm, Deadline.in(patience.boot())));
      var guest = new Guest(vm, channel, machine.shape(), traits, Start.BOOTED, defaults, patience);
      if (machine.isWritable()) {
        guest.prepareWritable();
        return undo.keep(channel);
      }
      try (var _ = channel.within(patience.boot(), "get ready")) {
        guest.agent.reseed().await();
        guest.warmUp.preload(false);
        guest.park();
      }
      guest.rehearse();
      return undo.keep(channel);
    }
  }

  /** For a writable guest on an empty disk. */
  void prepareWritable() throws IOException {
    try (var _ = agent.channel().within(patience.boot(), "get ready")) {
      agent.reseed().await();
      agent.setClock(Instant.now()).await();
      prepareProbes();
      warmUp.preload(true);
      warmUp.inSandbox();
    }
    try (var _ = agent.channel().within(patience.boot().multipliedBy(3), "load its interpreter")) {
      Kernel.park(agent, traits);
      agent.disks().flush();
    }
  }

  /** Gives a writable guest its disk's size and its limits, unless it has them. */
  void fit(Fitting wanted) throws IOException {
    if (wanted.equals(fitting)) {
      return;
    }
    try (var _ = agent.channel().within(patience.boot(), "take its limits")) {
      if (fitting == null) {
        agent.disks().grow(wanted.diskBytes());
      }
      agent
          .confine(
              wanted.limits().memoryMib(),
              wanted.limits().processes(),
              wanted.limits().cpuPercent())
          .await();
      lasting().pace(wanted.bytesPerSecond(), wanted.operationsPerSecond());
    } catch (IOException e) {
      throw vm.explain(e);
    }
    fitting = wanted;
  }

  /** Only a writable guest has one. */
  public LastingVm lasting() {
    return (LastingVm) vm;
  }

  /** Attaches them, and takes the way of a sample once. */
  private void prepareProbes() throws IOException {
    if (agent.canGuard()) {
      agent.observe(false, true).await();
      agent.sample();
    }
  }

  private void park() throws IOException {
    prepareProbes();
    agent.setClock(Instant.now()).await();
    warmUp.inRun(GuestProcess.Allowance.whole(shape).withTmp(parkedAllowance.tmpMib()));
    if (traits.parked().isPresent()) {
      ParkedPython.park(agent, parked(), traits);
      parked().limit(parkedAllowance).await();
    }
  }

  /**
   * A first run pays for page faults and, under emulation, translation. This pays them early, but
   * not for an interpreter with modules loaded, all of whose pages would become the VM's own.
   */
  void rehearse() throws IOException {
    boolean writable = vm instanceof LastingVm;
    try (var _ = agent.channel().within(patience.boot(), "rehearse")) {
      if (writable || traits.parked().filter(python -> python.preload().isEmpty()).isEmpty()) {
        warmUp.exerciseAgent(writable);
      } else {
        parked().limit(wholeFor(parkedAllowance)).await();
        warmUp.exerciseAgent(false);
        ParkedPython.rehearse(parked());
        parked().limit(parkedAllowance).await();
      }
      prepareProbes();
      agent.setClock(Instant.now()).await();
    } catch (IOException e) {
      throw vm.explain(e);
    }
  }

  /** For a pooled guest, which is never saved. */
  void parkInPool() throws IOException {
    if (traits.parkedInPool().isPresent() && !(vm instanceof LastingVm)) {
      try (var _ = agent.channel().within(patience.boot(), "start Node")) {
        ParkedNode.park(agent, parked(), traits, traits.parkedInPool().get());
        parked().limit(parkedAllowance).await();
      } catch (IOException e) {
        throw vm.explain(e);
      }
      hasNode = true;
    }
  }

  /** The language of {@link #parked}, if there is such a process. */
  public Optional<Toolchain> parkedLanguage() {
    return hasNode ? traits.parkedInPool() : traits.parked();
  }

  void ping() throws IOException {
    try (var _ = agent.channel().within(patience.answer(), "answer")) {
      agent.setClock(Instant.now()).await();
    }
  }

  void markWarm() {
    start = Start.WARM;
  }

  /** The host's own hold on the VM, behind the guest's. */
  public void limitCpu(long percent) throws IOException {
    if (percent != hostCpuPercent) {
      vm.limitCpu(percent);
      hostCpuPercent = percent;
    }
  }

  /** All that the VM has, for work on behalf of a process that will then get this allowance. */
  public GuestProcess.Allowance wholeFor(GuestProcess.Allowance next) {
    GuestProcess.Allowance whole = GuestProcess.Allowance.whole(shape);
    return vm.resizesScratch() ? whole : whole.withTmp(next.tmpMib());
  }

  /** Whether the parked interpreter would follow a change in the size of the scratch space. */
  public boolean resizesScratch() {
    return vm.resizesScratch();
  }

  public String id() {
    return vm.id();
  }

  /** Adds what its VMM and its console have said. */
  public IOException explain(IOException failure) {
    return vm.explain(failure);
  }

  public Agent agent() {
    return agent;
  }

  public Shape shape() {
    return shape;
  }

  public Traits traits() {
    return traits;
  }

  public Start start() {
    return start;
  }

  public GuestProcess parked() {
    return agent.process(PARKED_PROCESS);
  }

  public GuestProcess.Allowance parkedAllowance() {
    return parkedAllowance;
  }

  boolean isAlive() {
    return agent.channel().isOpen();
  }

  void onClose(Runnable action) {
    onClose = action;
  }

  @Override
  public void close() {
    onClose.run();
    agent.close();
    vm.close();
  }
}
