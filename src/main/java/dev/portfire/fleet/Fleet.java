package dev.portfire.fleet;

import dev.portfire.model.Chore;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Place;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.store.Store;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.logging.Logger;

/** This host's standing in its fleet, and the duties that follow from it. */
public final class Fleet implements Closeable {
  private static final Logger LOG = Logger.getLogger(Fleet.class.getName());
  private static final Duration BURIALS_EVERY = Duration.ofSeconds(30);
  private static final Duration RECONCILING_EVERY = Duration.ofMinutes(1);
  private static final Duration TIDYING_EVERY = Duration.ofMinutes(10);

  /** For a daemon that is stopped while it has sandboxes. */
  private static final Duration RESTART_GRACE = Duration.ofMinutes(5);

  private final Store store;
  private final Leases leases;
  private final Tenure tenure;
  private final List<Duty> duties = new CopyOnWriteArrayList<>();
  private final AtomicLong doubts = new AtomicLong();
  private final Undo chores = new Undo();

  private volatile Consumer<String> onLoss = _ -> {};
  private volatile BooleanSupplier hasLastingWork = () -> true;
  private boolean fenced;
  private long doubtsSettled = -1;
  private Deadline nextReconciling = Deadline.in(Duration.ZERO);
  private Deadline nextBurial = Deadline.in(Duration.ZERO);
  private Deadline nextTidying = Deadline.in(Duration.ZERO);

  /** Takes a lease, before anything is read into memory. It takes no calls until {@link #serve}. */
  public Fleet(Store store, Member member, Path leaseFile) throws IOException {
    this.store = store;
    leases = new Leases(store);
    tenure =
        new Tenure(
            store,
            member,
            leaseFile,
            () -> {
              doubt();
              duties.forEach(Duty::evict);
            });
  }

  public void enlist(Duty duty) {
    duties.add(duty);
  }

  /** The listener is told the name of each host whose lease this one finds to have run out. */
  public void onLoss(Consumer<String> listener) {
    onLoss = listener;
  }

  /** Once all duties are enlisted, and what an earlier daemon left has been taken over. */
  public synchronized void serve(List<String> offers, Supplier<Member.Report> report) {
    Member own = tenure.member();
    hasLastingWork = () -> report.get().sandboxes() > 0;
    tenure.serve(
        new Member(own.name(), own.host(), own.port(), own.version(), offers, own.lease()), report);
    chores.own(Chore.every(Duration.ofMillis(200), "watching the lease", this::watch));
    chores.own(
        Chore.every(Duration.ofMillis(200), "reconciling with the database", this::reconcileIfDue));
    chores.own(Chore.every(Duration.ofSeconds(1), "ending lost hosts' work", this::bury));
    chores.own(Chore.every(Duration.ofSeconds(5), "tidying the fleet's records", this::tidy));
  }

  private void watch() {
    if (isFenced() != fenced) {
      fenced = !fenced;
      doubt();
      LOG.warning(
          fenced
              ? "this host is fenced: its runs are ended and its sandboxes stopped, since its lease"
                  + " is running out"
              : "this host is no longer fenced");
    }
    if (fenced) {
      duties.forEach(Duty::fence);
      if (!store.isWritable()) {
        store.postgres().hangUp();
      }
    }
  }

  private void reconcileIfDue() {
    long now = doubts.get() + store.postgres().failures();
    if (tenure.isFresh()
        && store.isWritable()
        && (now != doubtsSettled || nextReconciling.hasPassed())) {
      eachDuty(Duty::reconcile);
      doubtsSettled = now;
      nextReconciling = Deadline.in(RECONCILING_EVERY);
    }
  }

  /** One that fails keeps no other from its turn. */
  private void eachDuty(Consumer<Duty> step) {
    RuntimeException failure = null;
    for (Duty duty : duties) {
      try {
        step.accept(duty);
      } catch (RuntimeException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  private void bury() {
    if (!isSenior()) {
      return;
    }
    for (String name : tenure.mayJudgeOthers() ? leases.removeExpired() : List.<String>of()) {
      LOG.warning("the lease of the host " + name + " has run out, so its work is lost");
      onLoss.accept(name);
      nextBurial = Deadline.in(Duration.ZERO);
    }
    if (nextBurial.hasPassed()) {
      eachDuty(Duty::bury);
      nextBurial = Deadline.in(BURIALS_EVERY);
    }
  }

  private void tidy() {
    if (isSenior() && nextTidying.hasPassed()) {
      nextTidying = Deadline.in(TIDYING_EVERY);
      store.postgres().forgetCommits();
      store.news().expire();
      eachDuty(Duty::tidy);
    }
  }

  /** Something under this host's lease may be left over in the database. */
  public void doubt() {
    doubts.incrementAndGet();
  }

  public Store store() {
    return store;
  }

  public Leases leases() {
    return leases;
  }

  /** It changes when the host has been evicted. */
  public String lease() {
    return tenure.lease();
  }

  public String name() {
    return tenure.member().name();
  }

  /** Whether it has heard of every change that has been answered, on any host. */
  public boolean isFresh() {
    return tenure.isFresh();
  }

  public boolean isFenced() {
    return tenure.isFenced();
  }

  public boolean isDraining() {
    return tenure.isDraining();
  }

  /** Whether it does the chores. For a moment two may, so that only saves work. */
  public boolean isSenior() {
    return tenure.isSenior() && store.isWritable();
  }

  public void requireFresh() {
    if (!isFresh()) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE,
          "this host has not been able to renew its lease in the database");
    }
  }

  /** For a call that only the host with that lease can answer. */
  public Refusal elsewhere(String lease, String what) {
    return leases
        .answering(lease)
        .map(place -> Refusal.elsewhere(place, what))
        .orElseGet(() -> silent(what));
  }

  public static Refusal silent(String what) {
    return new Refusal(
        ErrorCode.VM_UNAVAILABLE, what + " is on a host that does not answer just now");
  }

  /** A host that is being drained passes new work on. */
  public void requireServing(String isolation, long mib) {
    requireFresh();
    if (isDraining()) {
      throw leases
          .choose(isolation, "", mib)
          .filter(place -> !place.lease().equals(lease()))
          .map(place -> Refusal.elsewhere(place, "the room for it"))
          .orElseGet(
              () ->
                  new Refusal(
                      ErrorCode.NOT_STARTED,
                      "this host is being drained, and no other can take it"));
    }
  }

  /**
   * Keeps a matter to one host: the first that was asked, for as long as that answers.
   *
   * @param isNew whether this call begins something, which a host that is being drained must not
   */
  public void requirePinned(String matter, boolean isNew, String what) {
    String pinned =
        store.column(String.class, "SELECT lease FROM pins WHERE matter = ?", matter).stream()
            .findFirst()
            .orElse("");
    Optional<Place> place = isNew ? leases.serving(pinned, "", 0) : leases.answering(pinned);
    if (place.isEmpty() && isNew) {
      requireServing("", 0);
      if (store.change(
              "INSERT INTO pins VALUES (?, ?) ON CONFLICT (matter) DO UPDATE SET lease ="
                  + " excluded.lease WHERE pins.lease = ?",
              matter,
              lease(),
              pinned)
          == 0) {
        requirePinned(matter, false, what);
      }
    } else if (place.isPresent() && !pinned.equals(lease())) {
      throw Refusal.elsewhere(place.get(), what);
    }
  }

  /**
   * What is still waiting here goes back to the others. A host without sandboxes leaves the fleet.
   */
  @Override
  public synchronized void close() throws IOException {
    chores.close();
    if (isFresh()) {
      Undo.quietly(() -> eachDuty(Duty::reconcile));
    }
    Duration lease = tenure.member().lease();
    tenure.end(
        hasLastingWork.getAsBoolean()
            ? Collections.max(List.of(lease, RESTART_GRACE))
            : Duration.ZERO);
  }
}
