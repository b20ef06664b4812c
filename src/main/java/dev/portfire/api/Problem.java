package dev.portfire.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** An error, as RFC 9457 has it. */
public record Problem(
    String title,
    int status,
    String detail,
    @Schema(description = "Stable: clients may switch on it.") ErrorCode code,
    @Schema(description = "The request's field at fault.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable String field) {
  static final String MEDIA_TYPE = "application/problem+json";

  static Problem of(Refusal refusal) {
    int status = refusal.code().status();
    return new Problem(
        io.netty.handler.codec.http.HttpResponseStatus.valueOf(status).reasonPhrase(),
        status,
        refusal.getMessage(),
        refusal.code(),
        refusal.field());
  }
}
