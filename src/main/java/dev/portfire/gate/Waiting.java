package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Deadline;
import dev.portfire.model.Watchdog;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/**
 * One run's waits for approval. The program is frozen while there is any, and their total is
 * capped.
 */
final class Waiting {
  private static final int MAX_AT_ONCE = 8;

  /** Each one notifies a person. */
  private static final int MAX_IN_ALL = 1000;

  /**
   * A client's own timeout runs on while it is frozen, so it is thawed only once its response is
   * there, or after so long.
   */
  private static final Duration FOR_AN_ANSWER = Duration.ofSeconds(10);

  private final Approvals approvals;
  private final Subject run;
  private final Journal journal;
  private volatile Hold hold = _ -> {};
  private volatile boolean over;
  private Duration left;
  private Deadline due = Deadline.in(Duration.ZERO);
  private int pauses;
  private int asked;

  Waiting(Approvals approvals, Subject run, Journal journal, Duration most) {
    this.approvals = approvals;
    this.run = run;
    this.journal = journal;
    this.left = most;
  }

  void holdWith(Hold program) {
    hold = program;
  }

  void end() {
    over = true;
  }

  synchronized boolean isFrozen() {
    return pauses > 0;
  }

  synchronized Pause pause() throws IOException {
    if ((pauses == 0 ? left : due.left()).isZero()) {
      throw new Denied(Denial.Kind.APPROVAL, "this run has used up its time for waiting");
    }
    if (pauses == MAX_AT_ONCE || asked == MAX_IN_ALL) {
      throw new Denied(
          Denial.Kind.LIMIT,
          "a run may ask for " + MAX_AT_ONCE + " approvals at once, and " + MAX_IN_ALL + " in all");
    }
    if (pauses == 0) {
      hold.set(true);
      due = Deadline.in(left);
    }
    pauses++;
    asked++;
    return new Pause(due);
  }

  private synchronized void resume() throws IOException {
    if (--pauses == 0) {
      left = due.left();
      hold.set(false);
    }
  }

  /** The time for one question. Any thread may close it, more than once. */
  final class Pause implements Closeable {
    private final Deadline deadline;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Pause(Deadline deadline) {
      this.deadline = deadline;
    }

    /** Returns only if the answer is yes. */
    void ask(Approval.ApprovalKind kind, String target, JsonNode arguments) throws IOException {
      ask(kind, target, arguments, () -> over);
    }

    void ask(
        Approval.ApprovalKind kind, String target, JsonNode arguments, BooleanSupplier abandoned)
        throws IOException {
      approvals.ask(
          run, kind, journal.tidy(target), journal.masked(arguments), deadline.left(), abandoned);
      journal.count(Denial.Kind.APPROVAL);
      var _ = new Watchdog(FOR_AN_ANSWER, this::close);
    }

    @Override
    public void close() {
      try {
        if (!closed.getAndSet(true)) {
          resume();
        }
      } catch (IOException programGone) {
        // Its run reports that.
      }
    }
  }
}
