package dev.portfire.tenant;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.io.Closeable;

/** Bounds the memory held for requests that have not started, and for replies not yet taken. */
public final class ByteBudget {
  private final long limit;
  private long held;

  public ByteBudget(long limit) {
    this.limit = limit;
  }

  public Share open() {
    return new Share();
  }

  /** One call's part of the budget. It can be used again after closing. */
  public final class Share implements Closeable {
    private long bytes;

    private Share() {}

    /** A call that is alone always fits, so a small budget slows the service but never stops it. */
    public void grow(long more) {
      synchronized (ByteBudget.this) {
        if (held + more > limit && held > bytes) {
          throw new Refusal(
              ErrorCode.QUEUE_FULL,
              "the queue is full: it holds at most " + limit + " bytes of requests");
        }
        force(more);
      }
    }

    /** For memory that is in use already. It is later calls that are refused. */
    public void force(long more) {
      synchronized (ByteBudget.this) {
        bytes += more;
        held += more;
      }
    }

    @Override
    public void close() {
      synchronized (ByteBudget.this) {
        held -= bytes;
        bytes = 0;
      }
    }
  }
}
