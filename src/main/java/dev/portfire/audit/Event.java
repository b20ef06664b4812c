package dev.portfire.audit;

import java.util.Map;

/**
 * Something to record. It never holds a key, code or output.
 *
 * @param tenant whom it concerns, or empty
 * @param keyId who did it, or empty
 */
public record Event(
    String tenant,
    String keyId,
    String action,
    String subject,
    String outcome,
    Map<String, String> detail) {
  /** Something that the daemon itself did. */
  public static Event ofDaemon(String action, Map<String, String> detail) {
    return new Event("", "", action, "", "ok", detail);
  }
}
