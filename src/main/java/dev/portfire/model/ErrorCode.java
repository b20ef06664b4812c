package dev.portfire.model;

/** Every way that a call can fail. The words are stable; clients may switch on them. */
public enum ErrorCode implements Word {
  MALFORMED_JSON(400),
  INVALID_REQUEST(400),
  UNKNOWN_FIELD(400),
  UNKNOWN_LANGUAGE(400),
  UNKNOWN_TEMPLATE(400),
  LIMIT_OVER_CEILING(400),
  UNAUTHENTICATED(401),
  FORBIDDEN(403),
  NOT_FOUND(404),
  METHOD_NOT_ALLOWED(405),
  REQUEST_TIMEOUT(408),
  ALREADY_EXISTS(409),
  KEY_ENDED(409),
  STDIN_CLOSED(409),
  STDIN_BUSY(409),
  RESULT_EXPIRED(410),
  REQUEST_TOO_LARGE(413),
  IDEMPOTENCY_MISMATCH(422),
  ISOLATION_UNAVAILABLE(422),
  RATE_LIMITED(429),
  QUOTA_EXCEEDED(429),
  QUEUE_FULL(429),
  QUEUE_TIMEOUT(429),
  INTERNAL(500),
  /** The program may have run, in part or whole. */
  VM_LOST(502),
  VM_UNAVAILABLE(503),
  STORAGE_UNAVAILABLE(503),
  /** The run was cancelled, or the daemon stopped, before the program started. */
  NOT_STARTED(503),
  SECRET_UNAVAILABLE(503),
  /** The run needed an approval, and did not get one. Nothing ran. */
  APPROVAL_DENIED(403),
  ALREADY_DECIDED(409),
  SANDBOX_PAUSED(409),
  SANDBOX_FROZEN(409),
  SANDBOX_DEAD(410),
  /** A pause, a snapshot or a reset cut the call short. It may have taken effect. */
  INTERRUPTED(409),
  VOLUME_BUSY(409),
  NO_ROOM(429),
  FILE_NOT_FOUND(404),
  PERMISSION_DENIED(403),
  DISK_FULL(507),
  /** The guest's kernel refused for another reason, which the message names. */
  GUEST_REFUSED(422),
  /** Nothing at that port of the guest answered in HTTP. */
  PORT_CLOSED(502),
  /** The template is as it was. */
  BUILD_FAILED(422),
  /** The one that people sign in to the console with. */
  PROVIDER_UNAVAILABLE(503);

  private final int status;

  ErrorCode(int status) {
    this.status = status;
  }

  public int status() {
    return status;
  }

  /** Nothing ran, and the same call may succeed later. */
  public boolean isRetryable() {
    return status == 429 || status == 503;
  }
}
