package dev.portfire.tenant;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.util.HashMap;
import java.util.Map;

/**
 * Bounds the memory held for requests that have not started, and for replies not yet taken. A
 * tenant may take no more than it leaves free, so none can shut the others out.
 */
public final class ByteBudget {
  /** So much every tenant may always hold, whatever the others do. */
  private static final long RESERVED = 256 << 10;

  private static final class Holding {
    long bytes;
    long inReplies;
  }

  private final long limit;
  private final Map<String, Holding> holdings = new HashMap<>();
  private long held;

  /** As {@code held}, but no tenant counts for over half, so one large reply shuts nobody out. */
  private long counted;

  public ByteBudget(long limit) {
    this.limit = limit;
  }

  public synchronized Share open(String tenant) {
    return new Share(holdings.computeIfAbsent(tenant, _ -> new Holding()));
  }

  /** Whether the tenant has left so much unread that its runs should make no more. */
  synchronized boolean isBackedUp(String tenant) {
    Holding holding = holdings.get(tenant);
    return holding != null && holding.inReplies > limit / 2;
  }

  /** Whether the tenant holds more than it leaves free. */
  synchronized boolean isCrowding(String tenant) {
    Holding holding = holdings.get(tenant);
    return holding != null && holding.bytes > limit - held;
  }

  /** One call's part of the budget. It can be used again after closing. */
  public final class Share implements Closeable {
    private final Holding tenant;
    private long bytes;
    private long inReplies;

    private Share(Holding tenant) {
      this.tenant = tenant;
    }

    /** A tenant's only call fits, however large, while the others hold little. */
    public void grow(long more) {
      synchronized (ByteBudget.this) {
        long own = tenant.bytes + more;
        if (own > Math.max(RESERVED, limit - counted - more)
            && (tenant.bytes > bytes || held - bytes > limit / 2)) {
          throw new Refusal(
              ErrorCode.QUEUE_FULL,
              "the queue is full: it has no room for more bytes from this tenant");
        }
        add(more);
      }
    }

    /** For a reply, whose memory is in use already. It is later calls that are refused. */
    public void force(long more) {
      synchronized (ByteBudget.this) {
        add(more);
        inReplies += more;
        tenant.inReplies += more;
      }
    }

    /** For a request that was accepted before a restart. */
    public void hold(long more) {
      synchronized (ByteBudget.this) {
        add(more);
      }
    }

    /** The bytes stay counted until the result is closed, whatever becomes of this share. */
    public Undo handOver() {
      var heir = new Undo();
      synchronized (ByteBudget.this) {
        heir.own(new Share(tenant)).add(bytes);
        close();
      }
      return heir;
    }

    private void add(long more) {
      bytes += more;
      counted += Math.min(tenant.bytes + more, limit / 2) - Math.min(tenant.bytes, limit / 2);
      tenant.bytes += more;
      held += more;
    }

    @Override
    public void close() {
      synchronized (ByteBudget.this) {
        add(-bytes);
        tenant.inReplies -= inReplies;
        inReplies = 0;
      }
    }
  }
}
