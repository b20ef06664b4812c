package dev.portfire.tenant;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A key, as its tenant sees it. */
@Schema
public record ApiKey(
    String id,
    String tenant,
    String name,
    List<Scope> scopes,
    Instant createdAt,
    @Nullable Instant expiresAt,
    @Nullable Instant revokedAt,
    @Schema(description = "The secret. It is shown only when it is made.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable String key) {

  /** A key to make. */
  @Schema(additionalProperties = Schema.False.class)
  public record KeyRequest(
      @Schema(description = "The caller's own by default.") @Nullable String tenant,
      @Schema(description = "A label.") @Nullable String name,
      @Schema(description = "run and read by default.") @Nullable List<String> scopes,
      @Schema(description = "When the caller's own key does, by default.")
          @Nullable Instant expiresAt) {}

  /** A new secret for a key. */
  @Schema(additionalProperties = Schema.False.class)
  public record Rotation(
      @Nullable String id,
      @Schema(description = "How long the old secret still works; 0 by default.")
          @Nullable Long graceMs) {}

  /** The end of a key. */
  @Schema(additionalProperties = Schema.False.class)
  public record Revocation(
      @Nullable String id,
      @Schema(
              description =
                  "Also cancels the runs, and kills the running sandboxes, that it started.")
          @Nullable Boolean cancelRuns) {}

  /** The key that a call was made with. */
  @Schema
  public record Identity(
      String tenant, String keyId, String name, List<Scope> scopes, @Nullable Instant expiresAt) {}

  /** Keys, oldest first. */
  @Schema
  public record KeyList(List<ApiKey> keys) {}

  ApiKey showing(String secret) {
    return new ApiKey(id, tenant, name, scopes, createdAt, expiresAt, revokedAt, secret);
  }

  ApiKey revoked(Instant when) {
    return new ApiKey(id, tenant, name, scopes, createdAt, expiresAt, when, null);
  }

  /** Empty while it works. */
  Optional<String> endedBy(Instant now) {
    return revokedAt != null
        ? Optional.of("was revoked")
        : expiresAt != null && !now.isBefore(expiresAt)
            ? Optional.of("has expired")
            : Optional.empty();
  }
}
