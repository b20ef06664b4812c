package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.api.Parley;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.io.IOException;
import java.util.Objects;

/** Refusals, in the forms that the SDKs turn into the right exceptions. */
final class Errors {
  private Errors() {}

  private static boolean isGone(Refusal refusal) {
    return refusal.code() == ErrorCode.SANDBOX_DEAD || refusal.code() == ErrorCode.SANDBOX_PAUSED;
  }

  /** The SDKs look for those words. */
  static String messageOf(Refusal refusal) {
    return (isGone(refusal) ? "The sandbox was not found: " : "") + refusal.getMessage();
  }

  private static boolean isUnknownUser(Refusal refusal) {
    return refusal.code() == ErrorCode.INVALID_REQUEST && Objects.equals(refusal.field(), "user");
  }

  /** They try a 502 of the control API again, and take one from a sandbox for its end. */
  private static int statusOf(Door door, Refusal refusal) {
    if (door.isInSandbox() && (isGone(refusal) || isUnknownUser(refusal))) {
      return isGone(refusal) ? 502 : 401;
    }
    return switch (refusal.code()) {
      case SANDBOX_DEAD, UNKNOWN_TEMPLATE -> 404;
      case METHOD_NOT_ALLOWED -> 501;
      case GUEST_REFUSED -> 400;
      case VM_LOST, PORT_CLOSED -> 500;
      default -> refusal.code().status();
    };
  }

  static ObjectNode ofRpc(Refusal refusal) {
    String code =
        switch (statusOf(Door.RPC, refusal)) {
          case 400, 413, 422 -> "invalid_argument";
          case 401 -> "unauthenticated";
          case 403 -> "permission_denied";
          case 404 -> "not_found";
          case 408 -> "deadline_exceeded";
          case 409 ->
              switch (refusal.code()) {
                case ALREADY_EXISTS -> "already_exists";
                case INTERRUPTED -> "unavailable";
                default -> "failed_precondition";
              };
          case 429 -> "resource_exhausted";
          case 502, 503 -> "unavailable";
          default -> "internal";
        };
    return Call.object().put("code", code).put("message", messageOf(refusal));
  }

  static void send(Parley call, Door door, Refusal refusal) throws IOException {
    int status = statusOf(door, refusal);
    if (refusal.code().isRetryable()) {
      call.setHeader("Retry-After", "1");
    }
    if (door == Door.RPC_STREAM && status != 502) {
      new Frames(call).end(refusal);
    } else if (door == Door.INTERPRETER) {
      call.send(status, "text/plain; charset=utf-8", messageOf(refusal).getBytes(UTF_8));
    } else {
      ObjectNode body =
          Call.object()
              .put("code", status)
              .put("message", door.isInSandbox() ? messageOf(refusal) : refusal.getMessage());
      if (door == Door.VOLUME) {
        body.put("code", refusal.code().word());
      }
      call.send(
          status,
          "application/json",
          Call.bytesOf(door == Door.RPC && status != 502 ? ofRpc(refusal) : body));
    }
  }
}
