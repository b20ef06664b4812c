package dev.portfire.sandbox;

import static java.util.Objects.requireNonNull;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.gate.Passage;
import dev.portfire.gate.Permit;
import dev.portfire.model.Deadline;
import dev.portfire.model.Patience;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.pool.Guest;
import dev.portfire.pool.Start;
import dev.portfire.vmm.Image;
import dev.portfire.vmm.LastingVm;
import dev.portfire.watch.Anomaly;
import dev.portfire.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox's VM, with the channel to it and its way through the gate. What changes it is called in
 * the sandbox's turn.
 */
final class Presence implements Closeable {
  /** What a VMM may use beyond its guest's share while it is saved. */
  private static final int SAVING_CPU_PERCENT = 200;

  /** For a serial port's guest to see that the last connection is gone. */
  private static final Duration BETWEEN_CONNECTIONS = Duration.ofMillis(200);

  private static final Duration FOR_A_SAMPLE = Duration.ofSeconds(2);

  /**
   * How the VM came to be.
   *
   * @param frozen whether it has processes, and they wait for {@link #connect}
   */
  record Arrival(Start start, boolean frozen, @Nullable String notice) {}

  private final LastingVm vm;
  private final Blueprint blueprint;
  private final Instant createdAt;
  private final Watcher.Task task;
  private final Arrival arrival;
  private final Undo reservations;
  private final Patience patience;

  /** Whoever wants the processes frozen: a capture, or a passage that waits for an approval. */
  private final Set<Object> holders = new HashSet<>();

  private final Newcomers newcomers = new Newcomers(Duration.ofMillis(500));

  private volatile Passage passage;
  private volatile Optional<Watcher> watcher;
  private volatile @Nullable Anomaly condemned;
  private volatile @Nullable Agent agent;
  private volatile boolean ready;
  private volatile boolean distrusted;
  private volatile boolean closed;
  private volatile boolean mayBeStopped;
  private final AtomicBoolean halting = new AtomicBoolean();
  private boolean sudo;
  private long gateMib;

  /**
   * @param agent null for a VM that an earlier daemon left
   */
  Presence(
      LastingVm vm,
      @Nullable Agent agent,
      SandboxRow row,
      Arrival arrival,
      Permit permit,
      Passage passage,
      Undo reservations,
      Patience patience) {
    this.vm = vm;
    this.agent = agent;
    this.blueprint = row.blueprint();
    createdAt = Instant.ofEpochMilli(row.createdAt());
    task =
        new Watcher.Task(
            row.tenant(),
            row.id(),
            blueprint.template(),
            true,
            blueprint.limits().cpuPercent(),
            anomaly -> condemned = anomaly,
            () -> false,
            _ -> {});
    watcher = passage.watch(task);
    this.arrival = arrival;
    this.passage = passage;
    this.reservations = reservations;
    this.patience = patience;
    mayBeStopped = agent == null;
    sudo = blueprint.sudo();
    gateMib = permit.heapMib();
  }

  String vmId() {
    return vm.id();
  }

  Arrival arrival() {
    return arrival;
  }

  Passage passage() {
    return passage;
  }

  Agent agent() {
    return requireNonNull(agent);
  }

  boolean isConnected() {
    return ready && !mayBeStopped && agent().channel().isOpen();
  }

  /** Brings what is known of its programs up to date. */
  void look() {
    watcher.ifPresent(each -> each.refresh(FOR_A_SAMPLE));
  }

  Newcomers newcomers() {
    return newcomers;
  }

  void expectProcess() {
    watcher.ifPresent(Watcher::expectProcess);
  }

  boolean isFrozenForAnomaly() {
    return watcher.filter(Watcher::isFrozen).isPresent();
  }

  Watcher.Findings findings() {
    return watcher.map(Watcher::findings).orElse(Watcher.Findings.NONE);
  }

  /** The anomaly that it must be killed for. */
  Optional<Anomaly> condemned() {
    return Optional.ofNullable(condemned);
  }

  void distrust() {
    distrusted = true;
  }

  /** Why it must be given up. A guest that is only silent may yet answer. */
  Optional<String> loss() throws IOException {
    Agent last = agent;
    if (distrusted || (last != null && last.channel().wasViolated())) {
      return Optional.of("its guest broke the protocol");
    }
    return closed || !vm.isRunning() ? Optional.of("its VM is gone") : Optional.empty();
  }

  void keep() throws IOException {
    vm.keep();
  }

  private void greet() throws IOException {
    Agent last = agent;
    if (mayBeStopped) {
      if (!vm.proceed() && last != null) {
        last.close();
      }
      vm.limitCpu(blueprint.limits().cpuPercent());
      mayBeStopped = false;
    } else if (last != null && !last.channel().isOpen()) {
      Waits.sleep(BETWEEN_CONNECTIONS);
    }
    if (last == null || !last.channel().isOpen()) {
      agent = new Agent(Guest.greet(vm, Deadline.in(patience.answer())), 1);
    }
  }

  /** Brings it to where its processes run and its gate answers, from wherever it was left. */
  void connect() throws IOException {
    greet();
    Passage holder = passage;
    holder.connect(agent(), held -> hold(holder, held));
    try (var _ = agent().channel().within(patience.boot(), "be watched")) {
      List<ChannelStream> steps = new ArrayList<>(holder.measures().hooks().install(agent()));
      steps.addAll(watcher.isPresent() ? watcher.get().attach(agent()) : List.of());
      if (agent().canSudo()) {
        steps.add(tellSudo());
      }
      for (ChannelStream step : steps) {
        step.await();
      }
    }
    synchronized (holders) {
      holders.remove(this);
      try (var _ = agent().channel().within(patience.answer(), "set its clock")) {
        ChannelStream clock = agent().setClock(holder.measures().clock(createdAt));
        tellHold();
        clock.await();
      }
    }
    ready = true;
  }

  private ChannelStream tellSudo() throws IOException {
    return agent().sudo(sudo ? Agent.Sudo.ON : Agent.Sudo.OFF);
  }

  /** The grant may have changed since its start. The guest hears of it before the next request. */
  void allowSudo(boolean granted) {
    if (sudo != (granted && blueprint.sudo())) {
      sudo = !sudo;
      Undo.quietly(() -> tellSudo().flush());
    }
  }

  /** The heap that is reserved for its passage. */
  long gateMib() {
    return gateMib;
  }

  /** The old passage's connections end now. The new one answers after the next {@link #connect}. */
  void reroute(Permit permit, Passage next, Closeable reservation) {
    if (permit.heapMib() > gateMib) {
      gateMib = permit.heapMib();
      reservations.own(reservation);
    } else {
      Undo.quietly(reservation);
    }
    look();
    Passage old = passage;
    ready = false;
    passage = next;
    watcher = next.watch(task);
    old.close();
    synchronized (holders) {
      holders.remove(old);
    }
  }

  private void hold(Object holder, boolean held) throws IOException {
    synchronized (holders) {
      boolean changed = held ? holders.add(holder) : holders.remove(holder);
      try {
        if (changed && holders.size() == (held ? 1 : 0)) {
          tellHold();
        }
      } catch (IOException e) {
        holders.remove(holder);
        throw e;
      }
    }
  }

  private void tellHold() throws IOException {
    try (var _ = agent().channel().within(patience.answer(), "freeze or thaw its processes")) {
      agent().hold(!holders.isEmpty()).await();
    }
  }

  /** It needs no turn. A guest that does not answer loses its channel. */
  void ping() throws IOException {
    Agent asked = agent();
    try (var _ = asked.channel().within(patience.answer(), "answer")) {
      asked.setClock(passage.measures().clock(createdAt)).await();
    }
  }

  /** Freezes its processes, ends every stream, and leaves its volumes whole. */
  private void settle(Duration limit) throws IOException {
    ready = false;
    hold(this, true);
    look();
    agent = new Agent(agent().channel().renew(patience.answer()), 1);
    try (var _ = agent().channel().within(limit, "write out its volumes")) {
      for (Blueprint.Mount mount : blueprint.writers().toList()) {
        agent().disks().settle(mount.path());
      }
    }
  }

  /** Whether it works or not, {@link #connect} or close it. */
  void capture(Image into, boolean withMemory) throws IOException {
    Duration limit = patience.image(blueprint.limits().shape());
    Waits.sleep(withMemory ? newcomers.headStartLeft() : Duration.ZERO);
    settle(limit);
    try (var _ = agent().channel().within(limit, "write out its files")) {
      agent().disks().flush();
    }
    mayBeStopped = true;
    vm.limitCpu(blueprint.limits().cpuPercent() + SAVING_CPU_PERCENT);
    vm.capture(into, withMemory);
  }

  /** As {@link #close}, after giving a guest that answers the time to write out its volumes. */
  void retire() {
    look();
    try {
      if (blueprint.writers().findAny().isPresent() && loss().isEmpty()) {
        if (!isConnected()) {
          greet();
        }
        settle(patience.transfer());
      }
    } catch (IOException silent) {
      // What it had not synced is lost.
    } finally {
      close();
    }
  }

  /**
   * Stops it until the next {@link #connect}, without a turn. What cannot be stopped is destroyed.
   * One that is being saved is stopped already.
   */
  void halt() {
    if (!closed && !mayBeStopped && !halting.getAndSet(true)) {
      ready = false;
      try {
        if (!vm.halt()) {
          hold(this, true);
        }
        mayBeStopped = true;
      } catch (IOException e) {
        close();
      } finally {
        halting.set(false);
      }
    }
  }

  /** Leaves the VM running, for the next daemon. */
  void detach() {
    ready = false;
    Agent last = agent;
    if (last != null) {
      last.close();
    }
    passage.close();
  }

  @Override
  public synchronized void close() {
    closed = true;
    detach();
    vm.close();
    reservations.close();
  }
}
