package dev.portfire.tenant;

import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** One tenant's runs and sandboxes on this host. Admission's monitor guards it. */
final class Lane {
  final String tenant;
  final Deque<Admission.Ticket> waiting = new ArrayDeque<>();
  int held;
  int running;
  int sandboxes;
  long quotaMib;
  long lastTurn;

  /** Until then its quota is taken to be in use on other hosts. */
  Deadline deferred = Deadline.in(Duration.ZERO);

  Lane(String tenant) {
    this.tenant = tenant;
  }

  private boolean allows(long moreMib, Tenant.Quota quota) {
    return running + sandboxes < quota.vms() && quotaMib + moreMib <= quota.memoryMib();
  }

  void requireQuota(Reservation wanted, Tenant.Quota quota) {
    if (!allows(wanted.quotaMib(), quota)) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED,
          "this tenant may have %d VMs with %d MiB at once, and has %d with %d"
              .formatted(quota.vms(), quota.memoryMib(), running + sandboxes, quotaMib));
    }
  }

  /** A run that was accepted before its tenant's quota was lowered still gets to run, alone. */
  boolean firstHasQuota(Tenant.@Nullable Quota quota) {
    return deferred.hasPassed()
        && (running + sandboxes == 0
            || (quota != null && allows(waiting.element().demand.quotaMib(), quota)));
  }

  boolean isCrowding(int freePlaces, ByteBudget budget) {
    return !waiting.isEmpty() || (held > 0 && (held >= freePlaces || budget.isCrowding(tenant)));
  }
}
