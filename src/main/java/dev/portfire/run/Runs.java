package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Bytes;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Patience;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.template.Catalogue;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.LimitPolicy;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The core's door for runs: check, admit, and start. */
public final class Runs implements Closeable {
  /** The most for one write to stdin. */
  public static final int MAX_STDIN_WRITE = 4 << 20;

  private final Catalogue catalogue;
  private final LimitPolicy policy;
  private final Admission admission;
  private final Runner runner;
  private final Patience patience;
  private final Replays replays = new Replays(InstantSource.system());
  private final Map<String, Run> live = new ConcurrentHashMap<>();
  private final ByteBudget stdinBudget = new ByteBudget(16L * MAX_STDIN_WRITE);
  private volatile boolean closed;

  public Runs(
      Catalogue catalogue,
      LimitPolicy policy,
      Admission admission,
      Runner runner,
      Patience patience) {
    this.catalogue = catalogue;
    this.policy = policy;
    this.admission = admission;
    this.runner = runner;
    this.patience = patience;
  }

  /**
   * Never waits: the run is queued or under way when this returns.
   *
   * @param memory the request's share of the queue's bytes, closed when the run leaves the queue
   */
  public Run submit(
      Caller caller, RunRequest request, @Nullable String idempotencyKey, Closeable memory) {
    try (var queued = new Undo()) {
      queued.own(memory);
      Plan plan =
          Plan.of(request, catalogue.named(requireNonNullElse(request.template(), "base")), policy);
      return idempotencyKey == null
          ? start(caller, plan, queued)
          : replays.findOrStart(
              caller, idempotencyKey, Json.digest(request), () -> start(caller, plan, queued));
    }
  }

  private Run start(Caller caller, Plan plan, Undo queued) {
    Admission.Ticket ticket = admission.enter(Shape.of(plan.limits()));
    var run = new Run(caller, plan.stdinOpen());
    run.proceed(ticket::withdraw);
    live.put(run.id(), run);
    if (closed) {
      run.cancel();
    }
    Undo inQueue = queued.handOver();
    Thread.ofVirtual().name("run").start(() -> see(run, plan, ticket, inQueue));
    return run;
  }

  /**
   * The ticket is held until the VM is gone, so that capacity counts what the host really holds.
   */
  private void see(Run run, Plan plan, Admission.Ticket ticket, Undo inQueue) {
    try (ticket;
        var afterwards = new Undo()) {
      try {
        try (inQueue) {
          ticket.awaitTurn();
        }
        runner.carryOut(run, plan, afterwards);
      } catch (InterruptedException | RuntimeException | Error e) {
        run.fail(Refusal.from(e));
      }
    } finally {
      live.remove(run.id());
    }
  }

  /** Apart from the queue's, which would otherwise starve the very runs that it waits for. */
  public ByteBudget stdinBudget() {
    return stdinBudget;
  }

  public void writeStdin(Caller caller, String id, Bytes data, boolean close) {
    Run run = live.get(id);
    if (run == null || !run.owner().equals(caller)) {
      throw new Refusal(ErrorCode.NOT_FOUND, "no run " + Text.quote(id) + " is under way");
    }
    if (data.length() > MAX_STDIN_WRITE) {
      throw new Refusal(
          ErrorCode.REQUEST_TOO_LARGE,
          "one write to stdin is at most " + MAX_STDIN_WRITE + " bytes");
    }
    run.stdin().write(data, close);
  }

  public PoolStatus status() {
    return runner.status(admission);
  }

  /** Cancels every run, and gives them a moment to say so. */
  @Override
  public void close() throws IOException {
    closed = true;
    live.values().forEach(Run::cancel);
    for (var deadline = Deadline.in(patience.grace().multipliedBy(2));
        !live.isEmpty() && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(2));
    }
  }
}
