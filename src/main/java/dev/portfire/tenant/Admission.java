package dev.portfire.tenant;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Lets runs start while the host has room and their tenant has quota. Tenants take turns, and each
 * one's runs keep their order. A run that is too large for the room there is may be overtaken, but
 * only by runs that will be over before its room is sure to be free. So it does not starve, and
 * short runs do not wait with it for one that lasts an hour.
 *
 * <p>The byte budget's monitor is taken inside this one.
 */
public final class Admission {
  /** How often a waiting run looks again at what changes unannounced: free memory, and quotas. */
  private static final Duration LOOK_AGAIN = Duration.ofSeconds(1);

  private static final Duration DEFERRAL = Duration.ofMillis(250);

  private enum State {
    HELD,
    WAITING,
    ADMITTED,
    CLOSED
  }

  /** What a run takes of the host and of its tenant's memory quota, and for how long at most. */
  public record Demand(Load load, long quotaMib, Duration timeout) {}

  /** How many runs are under way, and how many wait. */
  public record Counts(int running, int queued) {}

  private final Load capacity;
  private final int queueSize;
  private final Function<String, Optional<Tenant>> tenants;
  private final ByteBudget budget;
  private final LongSupplier freeMemoryMib;
  private final Map<String, Lane> lanes = new HashMap<>();
  private final Set<Lane> waitingLanes = new LinkedHashSet<>();
  private final Set<Ticket> admitted = new HashSet<>();
  private final LongSupplier nanos;
  private final Standing standing = new Standing();
  private Load load = Load.NONE;
  private int queued;
  private long turns;
  private boolean stopped;
  private volatile @Nullable Holdings holdings;

  /** The host's free memory counts too, since other programs may have taken ours. */
  public Admission(
      Load capacity,
      int queueSize,
      Function<String, Optional<Tenant>> tenants,
      ByteBudget budget,
      LongSupplier freeMemoryMib,
      LongSupplier nanos) {
    this.nanos = nanos;

    this.capacity = capacity;
    this.queueSize = queueSize;
    this.tenants = tenants;
    this.budget = budget;
    this.freeMemoryMib = freeMemoryMib;
  }

  /**
   * Never blocks: the ticket is admitted, or has a place in the queue, or is refused. Beyond its
   * first, a tenant may take no more places than it leaves free.
   */
  public Ticket enter(String tenant, Demand demand) {
    return enter(tenant, demand, false);
  }

  /** A held ticket has its place, but takes no turn until {@link Ticket#release}. */
  public synchronized Ticket enter(String tenant, Demand demand, boolean held) {
    Ticket ticket = reenter(tenant, demand, held);
    int own = counts(tenant).queued();
    if (ticket.state != State.ADMITTED
        && (queued > queueSize || (own > 1 && own > queueSize - queued))) {
      ticket.leave();
      throw new Refusal(
          ErrorCode.QUEUE_FULL,
          "the queue is full: this tenant has %d runs under way and %d waiting"
              .formatted(ticket.lane.running, own - 1));
    }
    return ticket;
  }

  /** For a run that had its place before a restart, and so is not refused one now. */
  public Ticket reenter(String tenant, Demand demand) {
    return reenter(tenant, demand, false);
  }

  /** Refuses what this host could never run. */
  public void requireCapacity(Demand demand) {
    if (demand.load().memoryMib() > capacity.memoryMib()) {
      throw Refusal.of(
          ErrorCode.LIMIT_OVER_CEILING,
          "limits.memory_mib",
          "its VM would take %d MiB, and this host has %d for runs"
              .formatted(demand.load().memoryMib(), capacity.memoryMib()));
    }
  }

  public synchronized Ticket reenter(String tenant, Demand demand, boolean held) {
    requireCapacity(demand);
    var ticket = new Ticket(lanes.computeIfAbsent(tenant, Lane::new), demand);
    ticket.lane.held++;
    queued++;
    if (!held) {
      ticket.release();
    }
    return ticket;
  }

  /**
   * Room for a VM that lasts, at once or never: nobody can say when a sandbox will make way.
   *
   * @param tenant null for what counts against no quota
   * @param forced for what is there already
   */
  public Closeable reserve(@Nullable String tenant, Reservation wanted, boolean forced) {
    try (var undo = new Undo()) {
      undo.own(reserveHere(tenant, wanted, forced));
      Holdings shared = holdings;
      if (shared != null && tenant != null) {
        undo.own(shared.require(tenant, wanted.quotaMib(), forced ? null : quotaOf(tenant)));
      }
      return undo.handOver();
    }
  }

  private Tenant.@Nullable Quota quotaOf(String tenant) {
    return tenants.apply(tenant).map(Tenant::quota).orElse(null);
  }

  /** From now on, quotas count the VMs of all hosts. */
  public void share(Holdings fleet) {
    holdings = fleet;
  }

  /** The same as {@link #reserve}, where the quota counts only this host's VMs. */
  public synchronized Closeable reserveHere(
      @Nullable String tenant, Reservation wanted, boolean forced) {
    Lane lane = tenant == null ? new Lane("") : lanes.computeIfAbsent(tenant, Lane::new);
    if (!forced) {
      tenants
          .apply(lane.tenant)
          .map(Tenant::quota)
          .ifPresent(quota -> lane.requireQuota(wanted, quota));
      standing.requireRoom(wanted, load, capacity, freeMemoryMib.getAsLong());
    }
    count(lane, wanted, 1);
    var undo = new Undo();
    undo.own(() -> count(lane, wanted, -1));
    return undo;
  }

  private synchronized void count(Lane lane, Reservation reservation, int times) {
    standing.count(reservation, times);
    lane.sandboxes += times;
    lane.quotaMib += times * reservation.quotaMib();
    admit();
  }

  public synchronized Counts counts() {
    return new Counts((int) load.runs(), queued);
  }

  public synchronized Counts counts(String tenant) {
    Lane lane = lanes.get(tenant);
    return lane == null
        ? new Counts(0, 0)
        : new Counts(lane.running, lane.waiting.size() + lane.held);
  }

  public synchronized Load load() {
    return load.plus(standing.total(), 1);
  }

  /** What a run could have at once. It is nothing while another waits for room. */
  public synchronized Load room() {
    Load left = capacity.plus(load(), -1);
    return stopped || waitingLanes.stream().anyMatch(this::hasQuota)
        ? Load.NONE
        : new Load(
            left.runs(),
            Math.min(left.memoryMib(), freeMemoryMib.getAsLong()),
            left.heapMib(),
            left.cpuPercent());
  }

  /** The memory that runs can have when no other run is under way. */
  public synchronized long mostMib() {
    return capacity.memoryMib() - standing.total().memoryMib();
  }

  /**
   * Those with a run that waits for room or quota, or with as much of the queue as they leave free.
   */
  public synchronized Set<String> crowdingTenants() {
    return lanes.values().stream()
        .filter(lane -> lane.isCrowding(queueSize - queued, budget))
        .map(lane -> lane.tenant)
        .collect(Collectors.toSet());
  }

  public Load capacity() {
    return capacity;
  }

  /** Admits no more, whatever room is freed. */
  public synchronized void stop() {
    stopped = true;
  }

  private synchronized void admit() {
    while (!stopped) {
      List<Ticket> inTurn =
          waitingLanes.stream()
              .filter(this::hasQuota)
              .sorted(Comparator.comparingLong(lane -> lane.lastTurn))
              .map(lane -> lane.waiting.element())
              .toList();
      Optional<Ticket> next =
          inTurn.stream()
              .filter(ticket -> hasRoom(ticket) && !delays(ticket, inTurn.getFirst()))
              .findFirst();
      if (next.isEmpty()) {
        return;
      }
      next.get().admit();
    }
  }

  /** Whether the first in turn lacks room now, and is sure to have it before this one times out. */
  private boolean delays(Ticket ticket, Ticket first) {
    if (fits(first, load)) {
      return false;
    }
    long due = ticket.dueIfAdmittedNow();
    Load outlasting = Load.NONE;
    for (Ticket other : admitted) {
      if (other.due - due > 0) {
        outlasting = outlasting.plus(other.demand.load(), 1);
      }
    }
    return fits(first, outlasting);
  }

  private boolean hasQuota(Lane lane) {
    return !budget.isBackedUp(lane.tenant) && lane.firstHasQuota(quotaOf(lane.tenant));
  }

  private boolean hasRoom(Ticket ticket) {
    return fits(ticket, load) && ticket.demand.load().memoryMib() <= freeMemoryMib.getAsLong();
  }

  /** A run that asks for more CPU or heap than there is runs alone. */
  private boolean fits(Ticket ticket, Load beside) {
    Load all = beside.plus(ticket.demand.load(), 1).plus(standing.total(), 1);
    return beside.runs() == 0 ? all.memoryMib() <= capacity.memoryMib() : all.fitsIn(capacity);
  }

  /** A place in the queue, and then the room for one VM. */
  public final class Ticket implements Closeable {
    private final Lane lane;
    final Demand demand;
    private final Undo holding = new Undo();
    private volatile CountDownLatch settled = new CountDownLatch(1);
    private State state = State.HELD;
    private long due;

    private Ticket(Lane lane, Demand demand) {
      this.lane = lane;
      this.demand = demand;
    }

    private long dueIfAdmittedNow() {
      return nanos.getAsLong() + demand.timeout().toNanos();
    }

    private void admit() {
      leaveQueue();
      due = dueIfAdmittedNow();
      admitted.add(this);
      count(1);
      lane.lastTurn = ++turns;
      state = State.ADMITTED;
      settled.countDown();
    }

    public void release() {
      synchronized (Admission.this) {
        if (state == State.HELD) {
          state = State.WAITING;
          lane.held--;
          lane.waiting.add(this);
          waitingLanes.add(lane);
          Admission.this.admit();
        }
      }
    }

    public boolean isClosed() {
      synchronized (Admission.this) {
        return state == State.CLOSED;
      }
    }

    private void leaveQueue() {
      lane.waiting.remove(this);
      queued--;
      if (lane.waiting.isEmpty()) {
        waitingLanes.remove(lane);
      }
    }

    private void count(int times) {
      load = load.plus(demand.load(), times);
      lane.running += times;
      lane.quotaMib += times * demand.quotaMib();
    }

    /** Returns false if the ticket was withdrawn. */
    public boolean awaitTurn(Duration limit) throws InterruptedException {
      return awaitTurn(limit, () -> false);
    }

    /** In a fleet, the other hosts must leave it quota too, unless its run is abandoned. */
    public boolean awaitTurn(Duration limit, BooleanSupplier abandoned)
        throws InterruptedException {
      var deadline = Deadline.in(limit);
      while (awaitRoom(deadline, limit)) {
        Holdings shared = holdings;
        if (shared == null
            || abandoned.getAsBoolean()
            || shared
                .take(lane.tenant, demand.quotaMib(), quotaOf(lane.tenant))
                .map(holding::own)
                .isPresent()) {
          return true;
        }
        defer();
        Thread.sleep(DEFERRAL);
        if (deadline.hasPassed() && withdraw()) {
          throw timeout(limit);
        }
        Admission.this.admit();
      }
      return false;
    }

    /** Gives its room back, and is again the first of its tenant's. */
    private void defer() {
      synchronized (Admission.this) {
        if (state == State.ADMITTED) {
          admitted.remove(this);
          count(-1);
          state = State.WAITING;
          settled = new CountDownLatch(1);
          queued++;
          lane.waiting.addFirst(this);
          lane.deferred = Deadline.in(DEFERRAL);
          waitingLanes.add(lane);
          if (stopped) {
            leave();
          }
          Admission.this.admit();
        }
      }
    }

    private static Refusal timeout(Duration limit) {
      return new Refusal(
          ErrorCode.QUEUE_TIMEOUT, "no room for a VM within " + limit.toMillis() + " ms");
    }

    private boolean awaitRoom(Deadline deadline, Duration limit) throws InterruptedException {
      while (!settled.await(
          Math.min(deadline.left().toNanos(), LOOK_AGAIN.toNanos()), TimeUnit.NANOSECONDS)) {
        if (deadline.hasPassed() && withdraw()) {
          throw timeout(limit);
        }
        Admission.this.admit();
      }
      return isAdmitted();
    }

    public boolean isAdmitted() {
      synchronized (Admission.this) {
        return state == State.ADMITTED;
      }
    }

    /** Leaves the queue. Returns false, and does nothing, when the ticket is past that. */
    public boolean withdraw() {
      synchronized (Admission.this) {
        boolean waiting = state == State.WAITING || state == State.HELD;
        if (waiting) {
          leave();
        }
        return waiting;
      }
    }

    @Override
    public void close() {
      holding.close();
      leave();
    }

    private void leave() {
      synchronized (Admission.this) {
        switch (state) {
          case HELD -> {
            lane.held--;
            queued--;
          }
          case WAITING -> leaveQueue();
          case ADMITTED -> {
            admitted.remove(this);
            count(-1);
          }
          case CLOSED -> {}
        }
        state = State.CLOSED;
        settled.countDown();
        Admission.this.admit();
      }
    }
  }
}
