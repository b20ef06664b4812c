package dev.portfire.api;

import dev.portfire.model.ErrorCode;
import io.grpc.Metadata;
import io.grpc.Status;

/** Error codes in gRPC's terms. */
final class GrpcErrors {
  static final Metadata.Key<String> CODE =
      Metadata.Key.of("portfire-code", Metadata.ASCII_STRING_MARSHALLER);

  private GrpcErrors() {}

  static Status.Code codeOf(ErrorCode code) {
    return switch (code) {
      case MALFORMED_JSON,
          INVALID_REQUEST,
          UNKNOWN_FIELD,
          UNKNOWN_LANGUAGE,
          UNKNOWN_TEMPLATE,
          LIMIT_OVER_CEILING ->
          Status.Code.INVALID_ARGUMENT;
      case UNAUTHENTICATED -> Status.Code.UNAUTHENTICATED;
      case FORBIDDEN, PERMISSION_DENIED, APPROVAL_DENIED -> Status.Code.PERMISSION_DENIED;
      case ALREADY_EXISTS -> Status.Code.ALREADY_EXISTS;
      case INTERRUPTED -> Status.Code.ABORTED;
      case NOT_FOUND, FILE_NOT_FOUND -> Status.Code.NOT_FOUND;
      case METHOD_NOT_ALLOWED -> Status.Code.UNIMPLEMENTED;
      case REQUEST_TIMEOUT -> Status.Code.DEADLINE_EXCEEDED;
      case STDIN_CLOSED,
          STDIN_BUSY,
          RESULT_EXPIRED,
          IDEMPOTENCY_MISMATCH,
          KEY_ENDED,
          ALREADY_DECIDED,
          SANDBOX_PAUSED,
          SANDBOX_FROZEN,
          SANDBOX_DEAD,
          VOLUME_BUSY,
          GUEST_REFUSED,
          PORT_CLOSED,
          BUILD_FAILED,
          ISOLATION_UNAVAILABLE ->
          Status.Code.FAILED_PRECONDITION;
      case REQUEST_TOO_LARGE,
          QUEUE_FULL,
          QUEUE_TIMEOUT,
          RATE_LIMITED,
          NO_ROOM,
          DISK_FULL,
          QUOTA_EXCEEDED ->
          Status.Code.RESOURCE_EXHAUSTED;
      // Not UNAVAILABLE, which clients retry: the program may have run.
      case INTERNAL, VM_LOST -> Status.Code.INTERNAL;
      case VM_UNAVAILABLE,
          NOT_STARTED,
          STORAGE_UNAVAILABLE,
          SECRET_UNAVAILABLE,
          PROVIDER_UNAVAILABLE ->
          Status.Code.UNAVAILABLE;
    };
  }
}
