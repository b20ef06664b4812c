package dev.portfire.pool;

import dev.portfire.channel.Agent;
import dev.portfire.channel.Channel;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Exit;
import dev.portfire.channel.GuestProcess;
import dev.portfire.channel.Jobs;
import dev.portfire.model.Deadline;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.template.ParkedPython;
import dev.portfire.template.Template;
import dev.portfire.vmm.LastingVm;
import dev.portfire.vmm.Machine;
import dev.portfire.vmm.Vm;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A VM whose agent answers, and in which no user's code has run. One thread at a time owns it. */
public final class Guest implements Closeable {
  private static final int PARKED_PROCESS = 1;

  /**
   * Brings what most programs use into the page cache, which clones share and no program pays for.
   */
  private static final String PRELOAD =
      """
      cat /usr/bin/{python3,bash,cat,ls,sleep} /usr/lib/x86_64-linux-gnu/lib{c,m,z,expat,tinfo}.so.? \
      /usr/lib/python3.*/{.,collections,importlib,json,re}/__pycache__/*.pyc >/dev/null\
      """;

  private final Vm vm;
  private final Agent agent;
  private final Shape shape;
  private final Patience patience;
  private Start start;
  private long hostCpuPercent;
  private @Nullable Fitting fitting;

  /** What the parked interpreter is held to while it waits. */
  private final GuestProcess.Allowance parkedAllowance;

  private Guest(
      Vm vm, Channel channel, Shape shape, Start start, Limits defaults, Patience patience) {
    this.vm = vm;
    this.agent = new Agent(channel, PARKED_PROCESS + 1);
    this.shape = shape;
    this.start = start;
    this.patience = patience;
    this.parkedAllowance = GuestProcess.Allowance.of(defaults);
  }

  /** The VM belongs to the result, and is closed if this fails. */
  static Guest connect(Vm vm, Shape shape, Start start, Limits defaults, Patience patience)
      throws IOException {
    try (var undo = new Undo()) {
      undo.own(vm);
      try {
        Duration limit = start == Start.BOOTED ? patience.boot() : patience.answer();
        Channel channel = undo.own(greet(vm, Deadline.in(limit)));
        var guest = new Guest(vm, channel, shape, start, defaults, patience);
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
  static Closeable prepareSnapshot(Vm vm, Machine machine, Limits defaults, Patience patience)
      throws IOException {
    try (var undo = new Undo()) {
      Channel channel = undo.own(greet(vm, Deadline.in(patience.boot())));
      var guest = new Guest(vm, channel, machine.shape(), Start.BOOTED, defaults, patience);
      if (machine.isWritable()) {
        guest.prepareWritable();
        return undo.keep(channel);
      }
      try (var _ = channel.within(patience.boot(), "get ready")) {
        guest.agent.reseed().await();
        guest.runToEnd(List.of("bash", "-c", PRELOAD), false);
        guest.park();
      }
      guest.rehearse();
      return undo.keep(channel);
    }
  }

  private void prepareWritable() throws IOException {
    try (var _ = agent.channel().within(patience.boot(), "get ready")) {
      agent.reseed().await();
      agent.setClock(Instant.now()).await();
      runJob(List.of("bash", "-c", PRELOAD + "; python3 -c pass"));
      agent.disks().flush();
    }
  }

  /** With no label it is in no listing. */
  private void runJob(List<String> command) throws IOException {
    int pid =
        agent
            .jobs()
            .start(
                new Jobs.Launch(
                    Template.USER,
                    command,
                    Template.environment(Map.of()),
                    0,
                    0,
                    Duration.ZERO,
                    0,
                    ""));
    try (Jobs.Follower job = agent.jobs().follow(pid, 0, 0)) {
      while (job.read() != null) {
        /* it has no output, but for where that would begin */
      }
      job.end();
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

  private void park() throws IOException {
    agent.setClock(Instant.now()).await();
    ParkedPython.park(agent, parked());
    parked().limit(parkedAllowance).await();
  }

  /** A first run pays for page faults and, under emulation, translation. This pays them early. */
  void rehearse() throws IOException {
    try (var _ = agent.channel().within(patience.boot(), "rehearse")) {
      if (vm instanceof LastingVm) {
        runJob(List.of("bash", "-c", ":"));
        agent.setClock(Instant.now()).await();
        return;
      }
      parked().limit(GuestProcess.Allowance.whole(shape)).await();
      runToEnd(List.of("true"), true);
      ParkedPython.rehearse(parked());
      parked().limit(parkedAllowance).await();
      agent.setClock(Instant.now()).await();
    } catch (IOException e) {
      throw vm.explain(e);
    }
  }

  /** A held process is killed where it waits, which exercises the agent at little cost. */
  private void runToEnd(List<String> command, boolean held) throws IOException {
    GuestProcess process = agent.newProcess();
    process.spawn(Template.USER, command, Template.environment(Map.of()), held).await();
    process.input(GuestProcess.Pipe.STDIN).end();
    GuestProcess.Output output = process.output(GuestProcess.Pipe.STDOUT, 0);
    ChannelStream started = process.start(patience.boot(), Duration.ZERO);
    if (held) {
      process.kill();
    }
    Exit.of(started);
    output.wasTruncated();
    process.release().await();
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

  public String id() {
    return vm.id();
  }

  public Agent agent() {
    return agent;
  }

  public Shape shape() {
    return shape;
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

  @Override
  public void close() {
    agent.close();
    vm.close();
  }
}
