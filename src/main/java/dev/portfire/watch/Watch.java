package dev.portfire.watch;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.profile.PathRules;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a grant, a policy or a request asks for. None can take back what another asks. */
@Schema(additionalProperties = Schema.False.class)
public record Watch(
    @Schema(description = PROFILE, implementation = Object.class)
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable JsonNode profile,
    @Nullable PathRules paths,
    @Schema(description = MODULES) @Nullable List<String> modules,
    @Nullable Boolean restrictBuiltins,
    @Nullable Boolean trace,
    @Schema(description = ON_ANOMALY) @Nullable String onAnomaly,
    @Nullable Deterministic deterministic,
    @Nullable Boolean receipt,
    @Nullable Screen screen) {
  public static final String PROFILE = "default, strict, or a profile in Docker's seccomp JSON.";
  public static final String MODULES = "All that its own Python or JavaScript may import.";
  public static final String ON_ANOMALY = "log, the default; alert, freeze or kill.";
  public static final Watch NONE = new Watch(null, null, null, null, null, null, null, null, null);

  public Watch {
    profile = profile == null || profile.isNull() ? null : profile;
  }

  /** What two runs must share to come out the same. */
  @Schema(additionalProperties = Schema.False.class)
  public record Deterministic(
      @Schema(description = "From 0, the default, to 4294967295.") @Nullable Long seed,
      @Schema(description = "Where the clock starts.", defaultValue = Measures.USUAL_TIME)
          @Nullable String time) {}

  /** RE2 patterns, which are looked for in a request before anything of it runs. */
  @Schema(additionalProperties = Schema.False.class)
  public record Screen(@Nullable List<String> refuse, @Nullable List<String> approve) {}

  /** Null in place of {@link #NONE}. */
  public @Nullable Watch ifAny() {
    return equals(NONE) ? null : this;
  }
}
