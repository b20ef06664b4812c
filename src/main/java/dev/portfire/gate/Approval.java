package dev.portfire.gate;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Word;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A question to a human, about one call. */
@Schema
public record Approval(
    String id,
    String tenant,
    @Schema(description = "The key that started the run. It cannot decide.") String keyId,
    String runId,
    ApprovalKind kind,
    String target,
    @Schema(
            description =
                "Exactly what will be done. Absent once it is settled, and in a list if over 4"
                    + " KiB.",
            implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode arguments,
    ApprovalStatus status,
    Instant createdAt,
    Instant expiresAt,
    @Schema(description = "The key that decided.") @Nullable String decidedBy,
    @Nullable String reason,
    @Schema(description = "The name of the key that asks. Its maker chose it.") String keyName) {
  /** By a key that has no name. */
  public Approval(
      String id,
      String tenant,
      String keyId,
      String runId,
      ApprovalKind kind,
      String target,
      @Nullable JsonNode arguments,
      ApprovalStatus status,
      Instant createdAt,
      Instant expiresAt,
      @Nullable String decidedBy,
      @Nullable String reason) {
    this(
        id, tenant, keyId, runId, kind, target, arguments, status, createdAt, expiresAt, decidedBy,
        reason, "");
  }

  /** What waits. */
  public enum ApprovalKind implements Word {
    RUN,
    TOOL,
    REQUEST,
    CONNECTION,
    /** A task that is frozen. Yes releases it, and no kills it. */
    ANOMALY
  }

  /** Only the second lets anything happen. */
  public enum ApprovalStatus implements Word {
    PENDING,
    APPROVED,
    REJECTED,
    EXPIRED,
    WITHDRAWN
  }

  /** Which are wanted. */
  @Schema
  public record ApprovalQuery(
      @Nullable String tenant,
      @Nullable String runId,
      @Schema(description = "pending by default.") @Nullable String status) {}

  /** Whose are watched, and for how long. */
  @Schema
  public record ApprovalWatch(
      @Nullable String tenant,
      @Schema(description = "At most, and by default, 60000.") @Nullable Long waitMs) {}

  /** The oldest thousand. */
  @Schema
  public record ApprovalList(List<Approval> approvals) {}

  /** An answer. */
  @Schema(additionalProperties = Schema.False.class)
  public record Decision(
      @Nullable String id,
      @Schema(description = "For the audit log and, on a rejection, the program.")
          @Nullable String reason) {}

  Approval settled(ApprovalStatus outcome, @Nullable String by, @Nullable String why) {
    return new Approval(
        id, tenant, keyId, runId, kind, target, null, outcome, createdAt, expiresAt, by, why,
        keyName);
  }

  Approval withoutArguments() {
    return settled(status, decidedBy, reason);
  }
}
