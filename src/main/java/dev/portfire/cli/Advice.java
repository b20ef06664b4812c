package dev.portfire.cli;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What to do at the command line about a refusal, where its own words do not say. */
final class Advice {
  private static final Pattern MISSING = Pattern.compile("there is no (\\w+) \".*");

  private Advice() {}

  /** The code may be a newer daemon's. */
  static String addTo(String code, String detail) {
    String advice =
        switch (code) {
          case "forbidden" ->
              detail.contains("the scope")
                  ? "See what this one has: portfire whoami"
                  : detail.contains("grant")
                      ? "The operator can widen it: portfire grants set --help"
                      : "";
          case "not_found" -> listing(detail);
          case "file_not_found" -> "See: portfire files list ID";
          case "guest_refused" ->
              detail.contains("not empty") ? "To delete all that is in it, add -r" : "";
          case "unknown_template" -> "See: portfire template list";
          case "limit_over_ceiling" -> "Ask for less, or have the operator raise the ceiling";
          case "isolation_unavailable" -> "See: portfire isolation";
          case "sandbox_paused" -> "See: portfire sandboxes resume ID";
          case "sandbox_frozen" -> "See: portfire approvals list";
          case "sandbox_dead" -> "Make another: portfire sandboxes create";
          case "quota_exceeded", "rate_limited" -> "See the quota: portfire tenants list";
          case "queue_full", "queue_timeout", "no_room" -> "Try again later. See: portfire pool";
          case "vm_unavailable", "storage_unavailable" -> "Have the operator run: portfire doctor";
          default -> "";
        };
    return advice.isEmpty() ? detail : detail + ". " + advice;
  }

  private static String listing(String detail) {
    Matcher missing = MISSING.matcher(detail);
    String kind = missing.matches() ? missing.group(1) : "";
    return switch (kind) {
      case "run", "key", "tenant", "approval", "secret", "tool", "snapshot", "volume", "template" ->
          "See: portfire " + kind + "s list";
      case "sandbox" -> "See: portfire sandboxes list";
      case "policy" -> "See: portfire policies list";
      case "context" -> "See: portfire contexts list ID";
      default -> "";
    };
  }
}
