package dev.portfire.api;

import dev.portfire.audit.Verification;
import dev.portfire.model.Finding;
import dev.portfire.tenant.Caller;

/** What only the daemon as a whole can look into. Both are for the operator. */
public interface Inspections {
  Finding.Checkup checkHost(Caller caller);

  Verification verifyAudit(Caller caller);
}
