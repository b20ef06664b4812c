package dev.portfire.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.store.Rows;
import dev.portfire.store.Sql;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Tenant;
import dev.portfire.vmm.Owner;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * Writes the records of runs. A run is recorded before it is accepted, marked before its program
 * starts, and ended once. So after a crash the table tells what never ran from what may have.
 */
public final class Ledger {
  private static final int EXPIRY_BATCH = 200;

  /** Metadata up to this size is a run's own label, and is never refused for lack of quota. */
  private static final int FREE_METADATA_BYTES = 1024;

  /** An idempotency key, with the digest of its request. */
  record Claim(String key, String digest) {}

  /** What a run's row must still say for its end to be written. A star stands for anything. */
  record Holder(String owner, String status) {
    static final Holder ANY = new Holder("*", "*");
  }

  private record Ending(
      RunResult summary, List<Stored> whole, long memoryMib, boolean freesKey, Holder holder) {}

  /** Written so that no planner takes the index of unfinished runs for a search by id. */
  static final String IS_OPEN = "coalesce(ended_at, 0) = 0";

  private static final Duration EXPIRY_TURN = Duration.ofSeconds(5);

  private final Store store;
  private final Audit audit;
  private final Owner owner;
  private final InstantSource clock;

  /**
   * Ends that the database would not take yet. No new run is accepted meanwhile, so they are few.
   */
  private final Map<String, Ending> unsaved = new ConcurrentHashMap<>();

  public Ledger(Store store, Audit audit, Owner owner, InstantSource clock) {
    this.store = store;
    this.audit = audit;
    this.owner = owner;
    this.clock = clock;
  }

  Store store() {
    return store;
  }

  Instant now() {
    return clock.instant();
  }

  void accept(
      RunResult.Header run,
      Plan plan,
      RunRequest request,
      @Nullable Claim claim,
      Tenant.Quota quota) {
    accept(run, plan, request, claim, quota, owner.id());
  }

  void accept(
      RunResult.Header run,
      Plan plan,
      RunRequest request,
      @Nullable Claim claim,
      Tenant.Quota quota,
      String holder) {
    saveUnsaved();
    String metadata = RunRow.linesOf(run.metadata());
    List<Stored> stored = new ArrayList<>();
    if (plan.stored()) {
      stored.add(Stored.of(request));
    }
    if (plan.async() && Stored.Version.isKeptFor(request)) {
      stored.add(Stored.of(new Stored.Version(plan.template().digest())));
    }
    long bytes = metadata.getBytes(UTF_8).length + Stored.sizeOf(stored);
    Event accepted =
        new Event(
            run.tenant(),
            run.keyId(),
            "run.accepted",
            run.id(),
            "ok",
            Map.of(
                "program_sha256",
                plan.program().digest(),
                "template",
                plan.template().name(),
                "template_digest",
                plan.template().digest()));
    Sql insert =
        Sql.of(
            "INSERT INTO runs VALUES (?, ?, ?, ?, 'queued', ?, ?, ?, NULL, ?, NULL, ?, ?, ?) ON"
                + " CONFLICT DO NOTHING",
            run.id(),
            run.tenant(),
            run.keyId(),
            holder,
            plan.async(),
            run.stored(),
            run.createdAt().toEpochMilli(),
            metadata,
            claim == null ? null : claim.key(),
            claim == null ? null : claim.digest(),
            bytes);
    boolean isCounted = plan.stored() || bytes > FREE_METADATA_BYTES;
    if (!record(insert, stored, run, bytes, isCounted ? quota : null, accepted, Optional.empty())) {
      throw Refusal.of(
          ErrorCode.ALREADY_EXISTS, "Idempotency-Key", "was taken on another host just now");
    }
  }

  /**
   * If the first statement changes the run's row, the rest follows in its transaction. Returns
   * whether it did.
   */
  private boolean record(
      Sql first,
      List<Stored> stored,
      RunResult.Header run,
      long bytes,
      Tenant.@Nullable Quota quota,
      Event event,
      Optional<Sql> usage) {
    // These come last, since all of a tenant's runs wait for their rows.
    List<Sql> sums =
        Stream.concat(
                Stream.of(addingStored(run.tenant(), bytes)).filter(_ -> bytes > 0), usage.stream())
            .toList();
    if (store.isShared() && stored.isEmpty() && quota == null) {
      return first.runWith(
          Stream.concat(Stream.of(audit.appending(event)), sums.stream()).toList(), store);
    }
    var written = new AtomicBoolean();
    store.writeAlongside(
        transaction -> {
          written.set(first.run(transaction) > 0);
          if (written.get()) {
            stored.forEach(content -> content.insert(transaction, run.id()));
            audit.append(transaction, event);
            sums.forEach(sum -> sum.run(transaction));
            Optional.ofNullable(quota)
                .ifPresent(most -> requireWithin(transaction, run.tenant(), most));
          }
        });
    return written.get();
  }

  private static boolean requireWithin(Handle database, String tenant, Tenant.Quota quota) {
    if (database
            .select("SELECT bytes FROM stored_totals WHERE tenant = ?", tenant)
            .mapTo(long.class)
            .findOne()
            .orElse(0L)
        > quota.storedMib() << 20) {
      throw overQuota(quota);
    }
    return true;
  }

  private static Refusal overQuota(Tenant.Quota quota) {
    return new Refusal(
        ErrorCode.QUOTA_EXCEEDED,
        "this tenant's stored runs would pass its quota.stored_mib of "
            + quota.storedMib()
            + ". Delete some");
  }

  private static Sql addingStored(String tenant, long bytes) {
    return Sql.of(
        "INSERT INTO stored_totals SELECT ?, ? "
            + Sql.IF_FIRST
            + " ON CONFLICT (tenant) DO UPDATE SET bytes = stored_totals.bytes + excluded.bytes",
        tenant,
        bytes);
  }

  /**
   * Refuses a run whose record has been ended, or whose tenant's results have meanwhile filled its
   * quota. An async run would be started again if a power cut lost this mark.
   */
  void start(RunResult.Header run, boolean async, Tenant.Quota quota) {
    start(run, async, quota, Holder.ANY.owner());
  }

  void start(RunResult.Header run, boolean async, Tenant.Quota quota, String holder) {
    if (run.stored()) {
      store.read(database -> requireWithin(database, run.tenant(), quota));
    }
    if (store.change(
            "UPDATE runs SET status = 'running' WHERE id = ? AND "
                + IS_OPEN
                + " AND ? IN ('*', owner)",
            run.id(),
            holder)
        == 0) {
      throw Run.cancelledEarly();
    }
    if (async) {
      store.sync();
    }
  }

  /** Never fails: an end that can't be written now is written later. */
  void end(RunResult result, long memoryMib, boolean async) {
    var _ = end(result, memoryMib, async, Holder.ANY);
  }

  /** Returns whether it is known to be written. */
  boolean end(RunResult result, long memoryMib, boolean async, Holder holder) {
    Ending ending = endingOf(result, memoryMib, async, holder);
    try {
      return save(ending);
    } catch (Refusal unavailable) {
      unsaved.put(result.id(), ending);
      return false;
    }
  }

  private static Ending endingOf(RunResult result, long memoryMib, boolean async, Holder holder) {
    return new Ending(
        result.summary(),
        result.stored() && result.error() == null ? List.of(Stored.of(result)) : List.of(),
        memoryMib,
        !async && result.error() != null && result.error().code().isRetryable(),
        holder);
  }

  /** Empty if another host has changed the row, so that it no longer says that. */
  Optional<RunResult> endIf(Holder holder, RunRow row, RunResult.Status status, Refusal reason) {
    RunResult result =
        row.run().header().withoutResult(status, now(), RunResult.Failure.of(reason));
    return Optional.of(result).filter(_ -> save(endingOf(result, 0, row.async(), holder)));
  }

  public void saveUnsaved() {
    unsaved.forEach(
        (id, ending) -> {
          var _ = save(ending);
          unsaved.remove(id);
        });
  }

  private boolean save(Ending ending) {
    RunResult run = ending.summary();
    long bytes = Stored.sizeOf(ending.whole());
    return record(
        Sql.of(
            "UPDATE runs SET status = ?, ended_at = ?, outcome = ?, stored_bytes = stored_bytes +"
                + " ?, idempotency_key = CASE WHEN ? THEN NULL ELSE idempotency_key END WHERE id ="
                + " ? AND "
                + IS_OPEN
                + " AND ? IN ('*', owner) AND ? IN ('*', status)",
            run.status().word(),
            Rows.millis(run.endedAt()),
            Json.tree(run.summary(Map.of())).toString(),
            bytes,
            ending.freesKey(),
            run.id(),
            ending.holder().owner(),
            ending.holder().status()),
        ending.whole(),
        run.header(),
        bytes,
        null,
        new Event(
            run.tenant(), run.keyId(), "run.ended", run.id(), run.status().word(), verdictOf(run)),
        Metering.counting(run, ending.memoryMib()));
  }

  private static Map<String, String> verdictOf(RunResult run) {
    JsonNode tree = Json.tree(run.summary(Map.of()));
    Map<String, String> verdict = new HashMap<>();
    for (String path :
        List.of(
            "/exit_code",
            "/signal",
            "/isolation",
            "/usage/wall_ms",
            "/usage/cpu_ms",
            "/error/code")) {
      if (tree.at(path).isValueNode() && !tree.at(path).isNull()) {
        verdict.put(path.substring(path.lastIndexOf('/') + 1), tree.at(path).asText());
      }
    }
    if (!run.limitsHit().isEmpty()) {
      verdict.put("limits_hit", run.limitsHit().stream().map(Limit::word).collect(joining(" ")));
    }
    return verdict;
  }

  Optional<RunRow> find(String id) {
    return store.read(database -> RunRow.where(database, "id = ?", id)).stream().findFirst();
  }

  Optional<RunRow> findClaim(String tenant, String key) {
    saveUnsaved();
    return store
        .read(database -> RunRow.where(database, "tenant = ? AND idempotency_key = ?", tenant, key))
        .stream()
        .findFirst();
  }

  boolean isUnsaved(String id) {
    return unsaved.containsKey(id);
  }

  /**
   * Ends the runs that dead processes left, each with the truth about it.
   *
   * @param onEnded is told of each that is ended
   * @return the async runs that never started, oldest first. They are now this process's
   */
  List<RunRow> recover(Consumer<RunResult> onEnded) throws IOException {
    List<RunRow> waiting = new ArrayList<>();
    for (RunRow row :
        store.read(database -> RunRow.where(database, "ended_at IS NULL ORDER BY created_at"))) {
      if (owner.isAlive(row.owner())) {
        continue;
      }
      if (row.run().status() == RunResult.Status.RUNNING) {
        onEnded.accept(
            end(
                row,
                RunResult.Status.LOST,
                new Refusal(ErrorCode.VM_LOST, "the daemon stopped while the program ran")));
      } else if (!row.async()) {
        onEnded.accept(
            end(
                row,
                RunResult.Status.REJECTED,
                new Refusal(
                    ErrorCode.NOT_STARTED, "the daemon stopped before the program started")));
      } else {
        store.write(
            transaction ->
                transaction.execute(
                    "UPDATE runs SET owner = ? WHERE id = ?", owner.id(), row.run().id()));
        waiting.add(row);
      }
    }
    return waiting;
  }

  RunResult end(RunRow row, RunResult.Status status, Refusal reason) {
    RunResult result =
        row.run().header().withoutResult(status, now(), RunResult.Failure.of(reason));
    end(result, 0, row.async());
    return result;
  }

  /** For a database from a backup: what waited then may have run since, and must not run again. */
  public static void distrustQueue(Store store) {
    store.write(
        transaction ->
            transaction.execute("UPDATE runs SET status = 'running' WHERE ended_at IS NULL"));
  }

  void delete(Caller caller, RunResult run) {
    store.write(
        transaction -> {
          remove(transaction, run.id());
          audit.append(transaction, caller.did("run.deleted", run.tenant(), run.id(), Map.of()));
        });
  }

  private static void remove(Handle transaction, String id) {
    transaction
        .select("DELETE FROM runs WHERE id = ? RETURNING tenant, stored_bytes", id)
        .map((row, _) -> Map.entry(row.getString(1), row.getLong(2)))
        .list()
        .forEach(gone -> addingStored(gone.getKey(), -gone.getValue()).run(transaction));
  }

  /** Removes records that have been over for so long, with code and output, for a few seconds. */
  public void expire(Duration retention) {
    long horizon = now().minus(retention).toEpochMilli();
    var deadline = Deadline.in(EXPIRY_TURN);
    List<String> batch;
    do {
      batch =
          store.read(
              database ->
                  database
                      .select(
                          "SELECT id FROM runs WHERE created_at < ? AND ended_at < ? ORDER BY"
                              + " created_at LIMIT ?",
                          horizon,
                          horizon,
                          EXPIRY_BATCH)
                      .mapTo(String.class)
                      .list());
      // One at a time, so that a large one holds up no other writer for long.
      batch.forEach(id -> store.write(transaction -> remove(transaction, id)));
    } while (batch.size() == EXPIRY_BATCH && !deadline.hasPassed());
  }
}
