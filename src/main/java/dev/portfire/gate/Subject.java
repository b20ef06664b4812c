package dev.portfire.gate;

import dev.portfire.audit.Event;
import java.util.Map;

/** The run that the gate acts for, and the key that asked for it. */
public record Subject(String tenant, String keyId, String runId) {
  Event event(String action, String outcome, Map<String, String> detail) {
    return new Event(tenant, keyId, action, runId, outcome, detail);
  }
}
