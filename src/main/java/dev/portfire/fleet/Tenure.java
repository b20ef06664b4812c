package dev.portfire.fleet;

import dev.portfire.model.Deadline;
import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.store.News;
import dev.portfire.store.Postgres;
import dev.portfire.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Keeps this host's lease, on a thread and a connection that no other work can hold up. */
final class Tenure {
  private static final Logger LOG = Logger.getLogger(Tenure.class.getName());

  private final Store store;
  private final Leases leases;
  private final Path file;
  private final Runnable onEviction;
  private final String process = Ids.next();
  private final Postgres.Line line;
  private final Thread thread = Thread.ofPlatform().daemon().name("lease").unstarted(this::keep);

  private final Semaphore hearing = new Semaphore(1);
  private final AtomicReference<@Nullable Deadline> freshOnceHeard = new AtomicReference<>();

  private volatile Member member;
  private volatile Supplier<Member.Report> report = () -> Member.Report.STARTING;
  private volatile String lease;
  private volatile Deadline fresh = Deadline.in(Duration.ZERO);
  private volatile Deadline fence;

  /** By then every host that can reach the database has had a whole lease in which to say so. */
  private volatile Deadline settled;

  private volatile boolean listening;
  private volatile boolean draining;
  private volatile boolean senior;
  private volatile boolean over;

  /** A notice that it knew to be there, and when it must have heard that. */
  private long owed;

  private Deadline owedBy = Deadline.in(Duration.ZERO);
  private boolean evicted;
  private boolean failing;

  /**
   * @param file keeps the lease's id, so that a daemon which is restarted in time keeps its
   *     sandboxes
   */
  Tenure(Store store, Member member, Path file, Runnable onEviction) throws IOException {
    this.store = store;
    this.member = member;
    this.file = file;
    this.onEviction = onEviction;
    leases = new Leases(store);
    line = store.postgres().line(member.freshness());
    fence = Deadline.in(member.fence());
    settled = Deadline.in(member.lease());
    lease = Files.exists(file) ? Disk.readText(file, 1024).strip() : "";
    Optional<Long> heard = leases.resume(lease, process, member);
    if (heard.isEmpty()) {
      lease = Ids.next();
      heard = leases.join(lease, process, member, false);
    }
    store
        .news()
        .beginAfter(heard.orElseThrow(() -> new SetupException(nameIsTaken())), this::awaitAll);
    Disk.writeAtomically(file, lease + "\n");
    thread.start();
  }

  private String nameIsTaken() {
    return "another host of the fleet is named "
        + member.name()
        + ". Set portfire.fleet.name, or wait for that one's lease to run out";
  }

  /** Until now it only kept its lease. All who listen to the news are there. */
  void serve(Member whole, Supplier<Member.Report> reporter) {
    member = whole;
    report = reporter;
    listening = true;
  }

  private void keep() {
    try (line) {
      while (!over) {
        if (tryToRenew()) {
          line.rest(member.pulse());
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Returns false for a new lease, which is renewed at once. */
  private boolean tryToRenew() {
    try {
      boolean done = renew();
      if (failing) {
        LOG.info("this host's lease is being renewed again");
      }
      failing = false;
      return done;
    } catch (IOException | RuntimeException e) {
      if (!failing && !over) {
        LOG.warning("cannot renew this host's lease: " + Text.cause(e));
      }
      failing = true;
      senior = false;
      settled = Deadline.in(member.lease());
      return true;
    }
  }

  private boolean renew() throws IOException {
    Deadline nextFresh = Deadline.in(member.freshness());
    Deadline nextFence = Deadline.in(member.fence());
    News news = store.news();
    boolean wasDraining = draining; // before the report, so that no work can have come in between
    Member.Report now = report.get();
    long heard = news.heard();
    if (heard < owed && owedBy.hasPassed()) {
      // It takes no calls, so it must not pass for a host that does.
      line.ask(database -> database.execute("SELECT 1"));
      hearThen(fresh);
      throw new IOException("it has yet to read what other hosts have changed");
    }
    Optional<Leases.Renewal> answer =
        line.ask(
            database ->
                Leases.renew(
                    database, lease, process, member, heard, now, wasDraining && now.idle()));
    if (answer.isEmpty()) {
      rejoin();
      return false;
    }
    Leases.Renewal renewal = answer.get();
    evicted = false;
    if (fresh.hasPassed()) {
      settled = Deadline.in(member.lease());
    }
    fence = nextFence;
    draining = renewal.draining();
    if (!listening) {
      return true;
    }
    if (renewal.notices() < heard) {
      throw new IOException("the database has gone back to an earlier state. Restart this host");
    }
    if (renewal.notices() > heard) {
      if (heard >= owed) {
        owed = renewal.notices();
        owedBy = Deadline.in(member.freshness());
      }
      hearThen(nextFresh);
    } else {
      fresh = nextFresh;
    }
    senior =
        renewal.senior().equals(lease)
            || (!renewal.seniorIsThere()
                && line.ask(database -> Leases.succeed(database, renewal.senior(), lease)));
    return true;
  }

  private void hearThen(Deadline nextFresh) {
    freshOnceHeard.set(nextFresh);
    if (hearing.tryAcquire()) {
      Thread.startVirtualThread(this::hear);
    }
  }

  /** Apart, since it may have to wait for a connection. What it misses, the next renewal finds. */
  private void hear() {
    try {
      for (Deadline next; (next = freshOnceHeard.getAndSet(null)) != null; ) {
        store.news().catchUp();
        fresh = next;
        leases.acknowledge(lease, store.news().heard());
      }
    } catch (Refusal refusal) {
      LOG.warning("cannot read what other hosts have changed: " + refusal.getMessage());
    } finally {
      hearing.release();
    }
  }

  private void rejoin() throws IOException {
    if (!evicted) {
      LOG.warning("this host's lease has run out, and its work is lost. It joins the fleet anew");
      fresh = Deadline.in(Duration.ZERO);
      fence = fresh;
      senior = false;
      onEviction.run();
      lease = Ids.next();
      evicted = true;
    }
    Disk.writeAtomically(file, lease + "\n");
    if (leases.join(lease, process, member, draining).isEmpty()) {
      throw new IOException(nameIsTaken());
    }
  }

  /** Past its freshness, a host has either heard or stopped taking calls. */
  private void awaitAll(long notice) {
    var deadline = Deadline.in(member.freshness());
    for (long pauseMs = 2; !deadline.hasPassed(); pauseMs = Math.min(2 * pauseMs, 200)) {
      LockSupport.parkNanos(Duration.ofMillis(pauseMs).toNanos());
      try {
        if (!leases.anyIsBehind(notice)) {
          return;
        }
      } catch (Refusal unreachable) {
        // Then only the time tells.
      }
    }
  }

  String lease() {
    return lease;
  }

  Member member() {
    return member;
  }

  boolean isFresh() {
    return !fresh.hasPassed();
  }

  boolean isFenced() {
    return fence.hasPassed();
  }

  boolean isDraining() {
    return draining;
  }

  boolean isSenior() {
    return senior && isFresh();
  }

  /** After an outage of the database every lease has run out, and no host is to blame. */
  boolean mayJudgeOthers() {
    return isSenior() && settled.hasPassed();
  }

  /** With a grace of zero, the host leaves the fleet. */
  void end(Duration grace) throws IOException {
    over = true;
    try {
      var _ = thread.join(member.freshness().plus(member.pulse()));
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
    leases.suspend(lease, process, grace);
  }
}
