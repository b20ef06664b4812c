package dev.portfire.pool;

import dev.portfire.model.Backoff;
import dev.portfire.model.Deadline;
import dev.portfire.model.Limits;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.vmm.Machine;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Guests of the default size, started and rehearsed ahead of need.
 *
 * <p>The monitor guards the counts and the queue. No I/O is done under it. Its threads are never
 * interrupted, since a thread that has been can no longer reach the helper to remove its VM.
 */
public final class Pool implements Closeable {
  private static final Logger LOG = Logger.getLogger(Pool.class.getName());

  /** Long enough for a short run to finish before its replacement competes with it. */
  private static final Duration REFILL_DELAY = Duration.ofMillis(100);

  private static final Duration UPKEEP_EVERY = Duration.ofSeconds(1);
  private static final int UPKEEPS_PER_PING = 5;

  /** For so long after a run has found the pool empty, no cores are spent on rehearsals. */
  private static final Duration RUSH = Duration.ofSeconds(1);

  private final Guests guests;
  private final Template template;
  private final Limits defaults;
  private final Shape shape;
  private final PoolSize size;
  private final Machine machine;
  private final Recipe recipe;
  private final Backoff backoff = new Backoff();
  private final Pace pace =
      new Pace(Runtime.getRuntime().availableProcessors(), Duration.ofSeconds(2));
  private final Deque<Guest> warm = new ArrayDeque<>();

  /** Started in a rush, and not rehearsed yet. */
  private final Deque<Guest> raw = new ArrayDeque<>();

  private final CountDownLatch closing = new CountDownLatch(1);

  /** Guests that will join the queue: being started, or being pinged. */
  private int expected;

  /** Whether the last attempt to start a guest worked. */
  private boolean ready;

  private Runnable onReadiness = () -> {};

  private Deadline rushUntil = Deadline.in(Duration.ZERO);

  public Pool(Guests guests, Template template, Limits defaults, int size) {
    this(guests, template, defaults, PoolSize.fixed(size));
  }

  public Pool(Guests guests, Template template, Limits defaults, PoolSize size) {
    this(
        guests,
        template,
        defaults,
        size,
        template.machine(Shape.of(defaults)),
        () -> guests.start(template, Shape.of(defaults)));
  }

  /** Starts one of the guests that are pooled. */
  interface Recipe {
    Guest start() throws IOException;
  }

  Pool(
      Guests guests,
      Template template,
      Limits defaults,
      PoolSize size,
      Machine machine,
      Recipe recipe) {
    this.machine = machine;
    this.recipe = recipe;
    this.guests = guests;
    this.template = template;
    this.defaults = defaults;
    this.shape = Shape.of(defaults);
    this.size = size;
  }

  /**
   * Until this is called, guests are only started on demand.
   *
   * @param listener is called now, and whenever readiness changes. It must not block
   */
  public synchronized void keepFilled(Runnable listener) {
    onReadiness = listener;
    listener.run();
    int fillers =
        Math.max(1, Math.min(size.most(), Runtime.getRuntime().availableProcessors() / 2));
    for (int i = 0; i < fillers; i++) {
      repeat("pool-filler", this::fill);
    }
    repeat("pool-upkeep", this::keepUp);
  }

  private interface Round {
    void run() throws InterruptedException;
  }

  private void repeat(String name, Round round) {
    Thread.ofVirtual()
        .name(name)
        .start(
            () -> {
              try {
                while (!isClosed()) {
                  round.run();
                }
              } catch (InterruptedException e) {
                throw new IllegalStateException("the pool's threads must not be interrupted", e);
              }
            });
  }

  /** Returns early, and false, when the pool is closed. */
  private boolean pause(Duration time) throws InterruptedException {
    return !closing.await(time.toNanos(), TimeUnit.NANOSECONDS);
  }

  /** The caller owns the guest, and closes it. */
  public Guest lease(Template wanted, Shape wantedShape) throws IOException {
    if (!wanted.equals(template) || !wantedShape.equals(shape)) {
      return guests.start(wanted, wantedShape);
    }
    Guest guest = takeWarm();
    return guest != null ? guest : startInTurn();
  }

  /** For a caller that limits by itself how many it starts at once. */
  public Guest leaseUnpaced() throws IOException {
    Guest guest = takeWarm();
    if (guest != null) {
      return guest;
    }
    missed();
    return guests.start(template, shape);
  }

  private Guest startInTurn() throws IOException {
    missed();
    try (var undo = new Undo()) {
      Pace.Turn turn = undo.own(pace.awaitTurn());
      Guest meanwhile = takeWarm();
      Guest guest = meanwhile != null ? meanwhile : guests.start(template, shape);
      turn.endSoon();
      guest.onClose(undo.keep(turn)::close);
      return guest;
    } catch (IOException e) {
      setReady(false);
      throw e;
    }
  }

  private synchronized void missed() {
    size.missed();
    rushUntil = Deadline.in(RUSH);
    notifyAll();
  }

  private synchronized boolean isRushed() {
    return !rushUntil.hasPassed();
  }

  private synchronized int held() {
    return warm.size() + raw.size();
  }

  @Nullable Guest takeWarm() {
    for (Guest guest; (guest = take()) != null; ) {
      if (guest.isAlive()) {
        return guest;
      }
      discard(guest, "it died");
    }
    return null;
  }

  private synchronized @Nullable Guest take() {
    notifyAll();
    return warm.isEmpty() ? raw.poll() : warm.poll();
  }

  private void fill() throws InterruptedException {
    if (!pause(awaitVacancy() && !isRushed() ? REFILL_DELAY : Duration.ZERO)) {
      return;
    }
    try (var undo = new Undo()) {
      Guest guest = undo.own(recipe.start());
      boolean later = isRushed() || size.get() == 0;
      if (!later) {
        finish(guest);
      }
      backoff.succeeded();
      setReady(true);
      admit(undo.keep(guest), later ? raw : warm);
    } catch (IOException | RuntimeException e) {
      setReady(false);
      Duration wait = backoff.failed();
      if (!isClosed()) {
        LOG.warning(
            "cannot start a VM, and will try again in "
                + wait.toMillis()
                + " ms: "
                + Text.cause(e));
      }
      pause(wait);
      expectOneLess();
    }
  }

  private void finish(Guest guest) throws IOException {
    guest.rehearse();
    guest.parkInPool();
    guest.limitCpu(defaults.cpuPercent());
    guest.markWarm();
  }

  /**
   * Reserves a place, and returns whether it had to wait. While not ready, even a full pool probes.
   */
  private synchronized boolean awaitVacancy() throws InterruptedException {
    boolean waited = false;
    while (!isClosed() && held() + expected >= size.get() && (ready || expected > 0)) {
      wait();
      waited = true;
    }
    expected++;
    return waited;
  }

  private synchronized void expectOneLess() {
    expected--;
    notifyAll();
  }

  private void admit(Guest guest, Deque<Guest> queue) {
    synchronized (this) {
      expectOneLess();
      if (!isClosed() && held() < size.get()) {
        queue.add(guest);
        return;
      }
    }
    guest.close();
  }

  /** A dead VMM shows at once, as a closed socket. A stuck one shows only when it is asked. */
  private void keepUp() throws InterruptedException {
    for (int round = 0; round < UPKEEPS_PER_PING && pause(UPKEEP_EVERY); round++) {
      takeDead().forEach(guest -> discard(guest, "it died"));
      for (boolean more = true; more && !isRushed(); ) {
        more = tend(raw, this::finish);
      }
    }
    if (template.name().equals(Catalogue.BASE)) {
      guests.closeIdleSnapshots(machine);
    }
    tend(warm, Guest::ping);
  }

  private interface Care {
    void give(Guest guest) throws IOException;
  }

  /** Returns whether the queue had a guest. */
  private boolean tend(Deque<Guest> queue, Care care) {
    Guest guest = borrow(queue);
    if (guest == null) {
      return false;
    }
    try {
      care.give(guest);
      admit(guest, warm);
    } catch (IOException | RuntimeException e) {
      expectOneLess();
      discard(guest, Text.cause(e));
    }
    return true;
  }

  private synchronized List<Guest> takeDead() {
    List<Guest> dead =
        Stream.concat(warm.stream(), raw.stream()).filter(guest -> !guest.isAlive()).toList();
    warm.removeAll(dead);
    raw.removeAll(dead);
    notifyAll();
    return dead;
  }

  private synchronized @Nullable Guest borrow(Deque<Guest> queue) {
    expected += queue.isEmpty() ? 0 : 1;
    return queue.poll();
  }

  private void discard(Guest guest, String reason) {
    if (!isClosed()) {
      LOG.warning("replacing the pooled VM " + guest.id() + ": " + reason);
    }
    Thread.startVirtualThread(guest::close);
  }

  private synchronized void setReady(boolean now) {
    if (ready != now) {
      ready = now;
      onReadiness.run();
      notifyAll();
    }
  }

  public synchronized boolean isReady() {
    return ready && !isClosed();
  }

  /** The most that a VM of this size can take of the host's memory. */
  public long hostMib(Shape wanted) {
    return guests.hostMib(wanted);
  }

  public int size() {
    return size.get();
  }

  /** Those that are rehearsed. */
  public synchronized int warm() {
    return warm.size();
  }

  private boolean isClosed() {
    return closing.getCount() == 0;
  }

  /** Guests that are still starting end with the back end. */
  @Override
  public void close() {
    closing.countDown();
    for (Guest guest; (guest = take()) != null; ) {
      guest.close();
    }
  }
}
