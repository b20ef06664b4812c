package dev.portfire.gate;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.Locale;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request that a program might make. */
@Schema(additionalProperties = Schema.False.class, description = "Give one of policy and network.")
public record Trial(
    @Schema(description = "The caller's own by default.") @Nullable String tenant,
    @Schema(description = "A stored one.") @Nullable String policy,
    @Schema(description = "Rules that are not stored yet.") @Nullable Network network,
    @Schema(defaultValue = "GET") @Nullable String method,
    @Nullable String url) {
  /**
   * What the rules say. The address of a name, and any content, are judged only when they are
   * known.
   */
  @Schema
  public record Ruling(
      boolean allowed,
      @Schema(description = "Whether it would wait for a human first.") boolean approval,
      @Schema(description = "What was judged, as the gate reads it.") String target,
      String reason) {}

  /** In the steps of a connection's, and so with the reason that a program would be given. */
  Ruling under(Reach reach, Layer layer, boolean runsWait) {
    String verb = requireNonNullElse(method, "GET").strip().toUpperCase(Locale.ROOT);
    if (!HttpHead.METHODS.contains(verb)) {
      throw Refusal.invalid("method", Text.quote(verb) + " is not one of HTTP's");
    }
    Url parsed =
        Malformed.parse(
            "url", Refusal.required("url", url).replaceFirst("(?s)#.*", ""), Url::parse);
    layer.requireWithin(reach.layer());
    var egress = new Egress(List.of(reach.layer(), layer));
    Destination to = parsed.to();
    Attempt attempt =
        parsed.secure() && !egress.readsHttp(to)
            ? Attempt.connection(to, "https")
            : parsed.attempt(verb);
    try {
      if (to.name() != null) {
        egress.checkName(to.name());
      }
      egress.checkDestination(to);
      boolean approval = egress.check(attempt);
      if (to.address() != null) {
        reach.dialer().check(to.address(), to, egress);
      }
      return new Ruling(
          true,
          approval,
          attempt.toString(),
          (approval ? "a rule holds it for approval" : "the rules allow it")
              + (to.name() == null
                  ? ""
                  : ", provided that its name has an address that may be reached")
              + (egress.content().isEmpty() ? "" : ", unless its content is blocked")
              + (runsWait ? ". The run itself needs an approval before it starts" : ""));
    } catch (Denied denied) {
      return new Ruling(false, false, attempt.toString(), denied.reason());
    }
  }
}
