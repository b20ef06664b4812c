package dev.portfire.gate;

import dev.portfire.audit.Event;
import dev.portfire.model.Ids;
import java.util.Map;

/**
 * The run or the sandbox that the gate acts for, and the key that asked for it.
 *
 * @param lineage is secret, and the same wherever the same processes live on
 */
public record Subject(String tenant, String keyId, String runId, String lineage) {
  public Subject(String tenant, String keyId, String runId) {
    this(tenant, keyId, runId, Ids.next());
  }

  Event event(String action, String outcome, Map<String, String> detail) {
    return new Event(tenant, keyId, action, runId, outcome, detail);
  }
}
