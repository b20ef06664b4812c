package dev.portfire.model;

import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** One line of a report on the host or the service. */
@Schema
public record Finding(
    String check,
    Grade verdict,
    String detail,
    @Schema(description = "Empty where there is nothing to do.") String fix) {
  /** How it stands. */
  public enum Grade implements Word {
    OK,
    WARN,
    FAIL
  }

  /** All that was checked. */
  @Schema
  public record Checkup(List<Finding> findings) {}

  public static Finding of(String check, boolean good, Grade otherwise, String detail, String fix) {
    return new Finding(check, good ? Grade.OK : otherwise, detail, good ? "" : fix);
  }
}
