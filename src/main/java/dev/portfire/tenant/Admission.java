package dev.portfire.tenant;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import java.io.Closeable;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets runs start in order of arrival, while the host has room for their VMs. */
public final class Admission {
  /** The host's room, and the queue for it. */
  public record Capacity(int runs, long memoryMib, int queued, Duration longestWait) {}

  private enum State {
    WAITING,
    ADMITTED,
    CLOSED
  }

  private final Capacity capacity;
  private final Deque<Ticket> queue = new ArrayDeque<>();
  private int running;
  private long memoryMib;

  public Admission(Capacity capacity) {
    this.capacity = capacity;
  }

  /** Never blocks: the ticket is admitted, or has a place in the queue, or is refused. */
  public synchronized Ticket enter(Shape shape) {
    var ticket = new Ticket(shape.memoryMib());
    queue.add(ticket);
    admit();
    if (queue.size() > capacity.queued()) {
      queue.removeLast();
      throw new Refusal(
          ErrorCode.QUEUE_FULL,
          "the queue is full: %d runs are under way and %d wait".formatted(running, queue.size()));
    }
    return ticket;
  }

  public synchronized int running() {
    return running;
  }

  public synchronized int queued() {
    return queue.size();
  }

  /** A VM larger than the whole capacity runs alone. The ceilings decide whether there is one. */
  private void admit() {
    for (Ticket next; (next = queue.peek()) != null; queue.remove()) {
      if (running > 0
          && (running >= capacity.runs() || memoryMib + next.mib > capacity.memoryMib())) {
        return;
      }
      running++;
      memoryMib += next.mib;
      next.state = State.ADMITTED;
      next.settled.countDown();
    }
  }

  /** A place in the queue, and then the room for one VM. */
  public final class Ticket implements Closeable {
    private final long mib;
    private final CountDownLatch settled = new CountDownLatch(1);
    private State state = State.WAITING;

    private Ticket(long mib) {
      this.mib = mib;
    }

    /** Also returns when the ticket is withdrawn. */
    public void awaitTurn() throws InterruptedException {
      if (!settled.await(capacity.longestWait().toNanos(), TimeUnit.NANOSECONDS) && withdraw()) {
        throw new Refusal(
            ErrorCode.QUEUE_TIMEOUT,
            "no room for a VM within " + capacity.longestWait().toMillis() + " ms");
      }
    }

    /** Leaves the queue. Returns false, and does nothing, when the ticket is past that. */
    public boolean withdraw() {
      synchronized (Admission.this) {
        boolean waiting = state == State.WAITING;
        if (waiting) {
          close();
        }
        return waiting;
      }
    }

    @Override
    public void close() {
      synchronized (Admission.this) {
        if (state == State.ADMITTED) {
          running--;
          memoryMib -= mib;
        }
        queue.remove(this);
        state = State.CLOSED;
        settled.countDown();
        admit();
      }
    }
  }
}
