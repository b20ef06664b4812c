package dev.portfire.gate;

import com.fasterxml.jackson.annotation.JsonInclude;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Where a tenant's approvals and anomalies are announced. */
@Schema
public record Webhook(
    String tenant,
    String url,
    @Schema(description = "What it is signed with. It is shown only when it is made.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable String secret) {

  /** A webhook to set, with a new secret. */
  @Schema(additionalProperties = Schema.False.class)
  public record WebhookRequest(
      @Schema(description = "The caller's own by default.") @Nullable String tenant,
      @Nullable String url) {}
}
