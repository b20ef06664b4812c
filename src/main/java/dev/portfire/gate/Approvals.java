package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.cache.CacheBuilder;
import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.model.Word;
import dev.portfire.store.Store;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenants;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The questions that wait for a human. Each belongs to one waiting call, and dies with it, so an
 * approval can't serve twice. They live in memory, and their outcomes in the audit log.
 */
public final class Approvals {
  private static final int MAX_LISTED = 1000;
  private static final int MAX_LISTED_BYTES = 4 << 10;
  private static final int MAX_REASON = 200;
  private static final long LONGEST_WATCH_MS = 60_000;

  /** Its monitor makes the first outcome the only one. */
  private static final class Question {
    volatile Approval now;
    final long size;

    Question(Approval asked, long size) {
      this.now = asked;
      this.size = size;
    }

    boolean isPending() {
      return now.status() == Approval.ApprovalStatus.PENDING;
    }

    Approval brief() {
      return size <= MAX_LISTED_BYTES ? now : now.withoutArguments();
    }
  }

  private final Store store;
  private final Audit audit;
  private final Tenants tenants;
  private final InstantSource clock;
  private final Webhooks webhooks;
  private final Map<String, Question> pending = new ConcurrentHashMap<>();
  private final Map<String, Question> settled =
      CacheBuilder.newBuilder().maximumSize(10_000).<String, Question>build().asMap();
  private final Vigils vigils = new Vigils();
  private volatile UnaryOperator<String> keyNames = _ -> "";
  private volatile boolean answerable;
  private volatile @Nullable Noticeboard board;

  Approvals(Store store, Audit audit, Tenants tenants, InstantSource clock, Webhooks webhooks) {
    this.store = store;
    this.audit = audit;
    this.tenants = tenants;
    this.clock = clock;
    this.webhooks = webhooks;
  }

  /** Until a daemon says that it takes answers, every question is refused at once. */
  public void takeAnswers() {
    answerable = true;
  }

  /** From now on, they can be seen and answered through any host. */
  public void share(Fleet fleet) {
    var shared =
        new Noticeboard(
            fleet, audit, pending::containsKey, outcome -> eventOf(outcome, "approval.ended"));
    fleet.enlist(shared);
    board = shared;
  }

  public void endWatches() {
    vigils.endAll();
  }

  public void consult(Keys keys) {
    keyNames = keys::nameOf;
  }

  public int waiting() {
    return pending.size();
  }

  /** Returns only if the answer is yes. */
  void ask(
      Subject run,
      Approval.ApprovalKind kind,
      String target,
      JsonNode arguments,
      Duration limit,
      BooleanSupplier abandoned)
      throws IOException {
    if (!answerable) {
      throw new Denied(
          Denial.Kind.APPROVAL, "it needs an approval, and no daemon is there to take one");
    }
    Instant now = clock.instant();
    var question =
        new Question(
            new Approval(
                Ids.next(),
                run.tenant(),
                run.keyId(),
                run.runId(),
                kind,
                target,
                arguments,
                Approval.ApprovalStatus.PENDING,
                now,
                now.plusMillis(limit.toMillis()),
                null,
                null,
                keyNames.apply(run.keyId())),
            GateJson.size(arguments));
    audit.note(eventOf(question.now, "approval.asked"));
    pending.put(question.now.id(), question);
    post(question);
    vigils.wake(run.tenant());
    webhooks.announce(run, question.brief(), question::isPending);
    try {
      var deadline = Deadline.in(limit);
      synchronized (question) {
        while (question.isPending() && !deadline.hasPassed() && !abandoned.getAsBoolean()) {
          question.wait(Math.min(100, deadline.left().toMillis() + 1));
        }
        lapse(
            question,
            deadline.hasPassed()
                ? Approval.ApprovalStatus.EXPIRED
                : Approval.ApprovalStatus.WITHDRAWN);
      }
    } catch (InterruptedException e) {
      lapse(question, Approval.ApprovalStatus.WITHDRAWN);
      throw Waits.interrupted();
    }
    Approval outcome = question.now;
    if (outcome.status() != Approval.ApprovalStatus.APPROVED) {
      throw new Denied(
          Denial.Kind.APPROVAL,
          switch (outcome.status()) {
            case REJECTED ->
                "it was rejected" + (outcome.reason() == null ? "" : ": " + outcome.reason());
            case EXPIRED -> "nobody approved it in time";
            case WITHDRAWN, PENDING, APPROVED -> "the run ended before it was approved";
          });
    }
  }

  private void post(Question question) throws Denied {
    try {
      Optional.ofNullable(board).ifPresent(shared -> shared.post(question.brief()));
    } catch (Refusal refusal) {
      lapse(question, Approval.ApprovalStatus.WITHDRAWN);
      throw new Denied(
          Denial.Kind.APPROVAL, "it needs an approval, and the database cannot take the question");
    }
  }

  private void lapse(Question question, Approval.ApprovalStatus why) {
    synchronized (question) {
      if (question.isPending()) {
        Approval outcome = question.now.settled(why, null, null);
        Optional.ofNullable(board).ifPresent(shared -> shared.lapse(outcome));
        settle(question, outcome);
        audit.note(eventOf(question.now, "approval.ended"));
      }
    }
  }

  private void settle(Question question, Approval outcome) {
    question.now = outcome;
    settled.put(outcome.id(), question);
    pending.remove(outcome.id());
    vigils.wake(outcome.tenant());
  }

  private static Event eventOf(Approval approval, String action) {
    Map<String, String> detail =
        new HashMap<>(
            Map.of(
                "approval",
                approval.id(),
                "kind",
                approval.kind().word(),
                "target",
                approval.target()));
    if (approval.reason() != null) {
      detail.put("reason", approval.reason());
    }
    if (approval.arguments() != null) {
      detail.put("arguments_sha256", GateJson.digest(approval.arguments()));
    }
    return new Event(
        approval.tenant(),
        requireNonNullElse(approval.decidedBy(), approval.keyId()),
        action,
        approval.runId(),
        approval.status().word(),
        detail);
  }

  public Approval.ApprovalList list(Caller caller, Approval.ApprovalQuery query) {
    caller.require(Scope.APPROVE);
    String tenant = tenants.narrow(caller, query.tenant());
    Approval.ApprovalStatus status =
        Word.parse(
            Approval.ApprovalStatus.class, "status", requireNonNullElse(query.status(), "pending"));
    Noticeboard shared = board;
    if (shared != null) {
      return new Approval.ApprovalList(shared.list(status, tenant, query.runId(), MAX_LISTED));
    }
    return new Approval.ApprovalList(
        (status == Approval.ApprovalStatus.PENDING ? pending : settled)
            .values().stream()
                .map(Question::brief)
                .filter(
                    approval ->
                        approval.status() == status
                            && (tenant == null || tenant.equals(approval.tenant()))
                            && (query.runId() == null || query.runId().equals(approval.runId())))
                .sorted(Comparator.comparing(Approval::createdAt))
                .limit(MAX_LISTED)
                .toList());
  }

  /**
   * Sends those that wait, and again at each change, until its time is up or the client hangs up.
   *
   * @param caller is asked each time, and refuses once its key has ended
   */
  public void watch(
      Supplier<Caller> caller,
      Approval.ApprovalWatch watch,
      CompletableFuture<?> hungUp,
      Predicate<Approval.ApprovalList> send) {
    Caller first = caller.get();
    first.require(Scope.APPROVE);
    var query = new Approval.ApprovalQuery(watch.tenant(), null, null);
    long waitMs = Refusal.within("wait_ms", watch.waitMs(), LONGEST_WATCH_MS, 0, LONGEST_WATCH_MS);
    var told = new AtomicReference<Approval.ApprovalList>();
    vigils.keep(
        first.tenant(),
        tenants.narrow(first, watch.tenant()),
        Deadline.in(Duration.ofMillis(waitMs)),
        hungUp,
        board != null,
        () -> {
          Approval.ApprovalList now = list(caller.get(), query);
          return (now.equals(told.getAndSet(now)) && board != null) || send.test(now);
        });
  }

  public Approval get(Caller caller, @Nullable String id, ByteBudget.Share memory) {
    Question question = visible(caller, id);
    memory.grow(question.size);
    return question.now;
  }

  private Question visible(Caller caller, @Nullable String asked) {
    caller.require(Scope.APPROVE);
    String id = Refusal.required("id", asked);
    return Optional.ofNullable(pending.get(id))
        .or(() -> Optional.ofNullable(settled.get(id)))
        .or(
            () ->
                Optional.ofNullable(board)
                    .flatMap(shared -> shared.settled(caller, id))
                    .map(outcome -> new Question(outcome, 0)))
        .filter(question -> caller.sees(question.now.tenant()))
        .orElseThrow(() -> Refusal.notFound("approval", id));
  }

  /** The decision is on the disk before anything follows from it. */
  public Approval decide(Caller caller, Approval.Decision decision, boolean approved) {
    Question question = visible(caller, decision.id());
    if (caller.keyId().equals(question.now.keyId())) {
      throw new Refusal(ErrorCode.FORBIDDEN, "this key started that run, so another must decide");
    }
    String reason = decision.reason();
    if (reason != null && !Text.printable(reason, MAX_REASON).equals(reason)) {
      throw Refusal.invalid(
          "reason", "must be one line of at most " + MAX_REASON + " characters, with no key in it");
    }
    audit.flush();
    synchronized (question) {
      if (!question.isPending()) {
        throw new Refusal(
            ErrorCode.ALREADY_DECIDED, "that approval is already " + question.now.status().word());
      }
      Approval outcome =
          question.now.settled(
              approved ? Approval.ApprovalStatus.APPROVED : Approval.ApprovalStatus.REJECTED,
              caller.keyId(),
              reason);
      store.write(
          outcome.tenant(),
          transaction -> {
            Noticeboard shared = board;
            if (shared != null && !shared.settle(transaction, outcome)) {
              throw new Refusal(ErrorCode.ALREADY_DECIDED, "that approval is already withdrawn");
            }
            audit.append(transaction, eventOf(outcome, "approval.ended"));
          });
      store.sync();
      settle(question, outcome);
      question.notifyAll();
      return outcome;
    }
  }
}
