package dev.portfire.gate;

import dev.portfire.model.Rate;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Holds one run to its network limits. */
final class Meter {
  /** For the bodies that are held whole, to be checked or approved. */
  static final int HELD_BYTES = 8 << 20;

  private final Egress egress;
  private final Tally tally;
  private final Rate rate = new Rate(System::nanoTime);
  private final Semaphore connections;
  private final Queue<Connection> open = new ConcurrentLinkedQueue<>();
  private final Semaphore held = new Semaphore(HELD_BYTES);
  private final AtomicLong recentlySent = new AtomicLong();
  private final AtomicLong mayStillSend;
  private final AtomicLong mayStillReceive;

  Meter(Egress egress, Tally tally) {
    this.egress = egress;
    this.tally = tally;
    connections = new Semaphore((int) egress.limit(Bound.CONNECTIONS));
    mayStillSend = new AtomicLong(egress.limit(Bound.SENT_BYTES));
    mayStillReceive = new AtomicLong(egress.limit(Bound.RECEIVED_BYTES));
  }

  private Denied over(Bound bound) {
    return new Denied(
        Denial.Kind.LIMIT, "network.limits." + bound.word() + " is " + egress.limit(bound));
  }

  /** One that the program has just closed may take a moment to be gone here too. */
  Closeable connection(Connection next) throws IOException {
    try {
      if (!connections.tryAcquire(100, TimeUnit.MILLISECONDS)
          && !(makeRoom() && connections.tryAcquire(1, TimeUnit.SECONDS))) {
        throw over(Bound.CONNECTIONS);
      }
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
    open.add(next);
    return () -> {
      open.remove(next);
      connections.release();
    };
  }

  /** TCP does not tell a program that has given up from one that only has no more to say. */
  private boolean makeRoom() {
    for (Connection oldest : List.copyOf(open)) {
      if (oldest.seemsAbandoned() && open.remove(oldest)) {
        oldest.cut(
            new Denied(
                Denial.Kind.LIMIT,
                over(Bound.CONNECTIONS).reason()
                    + ", so one gave way that the program had ended and the server left"
                    + " unanswered"));
        return true;
      }
    }
    return false;
  }

  void request() throws Denied {
    if (!rate.allows(egress.limit(Bound.REQUESTS_PER_SECOND))) {
      throw over(Bound.REQUESTS_PER_SECOND);
    }
  }

  private void hold(int bytes) throws Denied {
    if (!held.tryAcquire(bytes)) {
      throw new Denied(
          Denial.Kind.LIMIT,
          "the requests that are being checked may total " + (HELD_BYTES >> 20) + " MiB");
    }
  }

  void send(int bytes) throws Denied {
    if (mayStillSend.addAndGet(-bytes) < 0) {
      throw over(Bound.SENT_BYTES);
    }
    tally.sent.add(bytes);
    recentlySent.addAndGet(bytes);
  }

  /** Since the last call. */
  long takeSent() {
    return recentlySent.getAndSet(0);
  }

  void receive(int bytes) throws Denied {
    if (mayStillReceive.addAndGet(-bytes) < 0) {
      throw over(Bound.RECEIVED_BYTES);
    }
    tally.received.add(bytes);
  }

  /**
   * Empty if there is more than {@code most}. What it takes is counted until {@code until} closes.
   */
  Optional<byte[]> readWhole(InputStream in, int most, Undo until) throws IOException {
    var whole = new ByteArrayOutputStream();
    byte[] piece = new byte[16 << 10];
    var taken = new AtomicInteger();
    until.own(() -> held.release(taken.get()));
    for (int length; (length = in.read(piece)) >= 0; ) {
      if (whole.size() + length > most) {
        return Optional.empty();
      }
      hold(length);
      taken.addAndGet(length);
      whole.write(piece, 0, length);
    }
    return Optional.of(whole.toByteArray());
  }
}
