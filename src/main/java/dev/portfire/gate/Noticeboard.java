package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.audit.Audit;
import dev.portfire.audit.Event;
import dev.portfire.fleet.Duty;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.Refusal;
import dev.portfire.model.Word;
import dev.portfire.store.Rows;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/**
 * A fleet's approvals, so that any host can list them. Each is still decided on the host that
 * asked, which has its whole arguments and the call that waits.
 */
final class Noticeboard implements Duty {
  private static final Duration KEPT = Duration.ofDays(1);

  /** An approval, and the lease of the host that asked. */
  record Posted(Approval approval, String lease) {}

  private final Fleet fleet;
  private final Store store;
  private final Predicate<String> isPendingHere;
  private final Function<Approval, Event> ending;
  private final Audit audit;

  Noticeboard(
      Fleet fleet, Audit audit, Predicate<String> isPendingHere, Function<Approval, Event> ending) {
    this.fleet = fleet;
    this.audit = audit;
    this.isPendingHere = isPendingHere;
    this.ending = ending;
    store = fleet.store();
  }

  private static String textOf(Approval approval) {
    return new String(GateJson.bytes(approval), UTF_8);
  }

  private static Approval approvalOf(String text) {
    JsonNode tree = GateJson.stored(text, JsonNode.class);
    return new Approval(
        tree.path("id").asText(),
        tree.path("tenant").asText(),
        tree.path("key_id").asText(),
        tree.path("run_id").asText(),
        Word.parse(Approval.ApprovalKind.class, "kind", tree.path("kind").asText()),
        tree.path("target").asText(),
        tree.get("arguments"),
        Word.parse(Approval.ApprovalStatus.class, "status", tree.path("status").asText()),
        Instant.parse(tree.path("created_at").asText()),
        Instant.parse(tree.path("expires_at").asText()),
        tree.path("decided_by").textValue(),
        tree.path("reason").textValue(),
        tree.path("key_name").asText());
  }

  void post(Approval brief) {
    store.change(
        "INSERT INTO approvals VALUES (?, ?, ?, ?, 'pending', ?, ?)",
        brief.id(),
        brief.tenant(),
        brief.runId(),
        fleet.lease(),
        brief.createdAt().toEpochMilli(),
        textOf(brief));
  }

  /** Returns false if it was settled already. */
  boolean settle(Handle transaction, Approval outcome) {
    return transaction.execute(
            "UPDATE approvals SET status = ?, content = ? WHERE id = ? AND status = 'pending'",
            outcome.status().word(),
            textOf(outcome),
            outcome.id())
        > 0;
  }

  /** If this fails, it is withdrawn later. */
  void lapse(Approval outcome) {
    try {
      store.writeAlongside(transaction -> settle(transaction, outcome));
    } catch (Refusal unreachable) {
      fleet.doubt();
    }
  }

  private List<Posted> where(Rows.Filter filter, String rest) {
    return store.read(
        database ->
            filter
                .select(database, "SELECT content, lease FROM approvals", rest)
                .map((row, _) -> new Posted(approvalOf(row.getString(1)), row.getString(2)))
                .list());
  }

  List<Approval> list(
      Approval.ApprovalStatus status, @Nullable String tenant, @Nullable String run, int most) {
    return where(
            new Rows.Filter()
                .and("status = ?", status.word())
                .and("tenant = ?", tenant)
                .and("run_id = ?", run),
            "ORDER BY created_at, id LIMIT " + most)
        .stream()
        .map(Posted::approval)
        .toList();
  }

  /** For one that is not pending here. If it is pending elsewhere, the call belongs there. */
  Optional<Approval> settled(Caller caller, String id) {
    Optional<Posted> found =
        where(new Rows.Filter().and("id = ?", id), "").stream()
            .filter(each -> caller.sees(each.approval().tenant()))
            .findFirst();
    if (found.isPresent() && found.get().approval().status() == Approval.ApprovalStatus.PENDING) {
      throw found.get().lease().equals(fleet.lease())
          ? Fleet.silent("that approval")
          : fleet.elsewhere(found.get().lease(), "that approval");
    }
    return found.map(Posted::approval);
  }

  private void withdraw(Posted orphan) {
    Approval outcome = orphan.approval().settled(Approval.ApprovalStatus.WITHDRAWN, null, null);
    store.writeAlongside(
        transaction -> {
          if (settle(transaction, outcome)) {
            audit.append(transaction, ending.apply(outcome));
          }
        });
  }

  @Override
  public void reconcile() {
    where(new Rows.Filter().and("status = 'pending' AND lease = ?", fleet.lease()), "").stream()
        .filter(each -> !isPendingHere.test(each.approval().id()))
        .forEach(this::withdraw);
  }

  @Override
  public void bury() {
    where(
            new Rows.Filter(),
            "AND status = 'pending' AND NOT EXISTS (SELECT 1 FROM leases WHERE leases.id = lease)")
        .forEach(this::withdraw);
  }

  @Override
  public void tidy() {
    store.change(
        "DELETE FROM approvals WHERE status <> 'pending' AND created_at < now_ms() - ?",
        KEPT.toMillis());
  }
}
