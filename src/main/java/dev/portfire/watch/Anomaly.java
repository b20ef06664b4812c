package dev.portfire.watch;

import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** How unusual a task's behaviour is. */
@Schema
public record Anomaly(
    @Schema(description = "From 0 to 100. From 50 on, it is flagged.") long score,
    boolean flagged,
    @Schema(description = "Why it is flagged, in words.") List<String> reasons,
    @Schema(description = "What was done about it.") @Nullable Response response,
    @Schema(description = "Whether it waits for a person now.") boolean frozen,
    @Schema(description = "How many earlier tasks it was compared with. 0 while there are too few.")
        long comparedWith) {
  static final int THRESHOLD = 50;

  Anomaly answered(Response how, boolean isFrozen) {
    return new Anomaly(score, flagged, reasons, how, isFrozen, comparedWith);
  }
}
