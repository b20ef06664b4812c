package dev.portfire.sandbox;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Bytes;
import dev.portfire.model.Word;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a cell did. */
@Schema
public record CellResult(
    String context,
    CellStatus status,
    @Schema(description = "Null if it never began.") @Nullable Long executionCount,
    @Nullable String stdout,
    @Nullable String stderr,
    List<Display> displays,
    @Nullable CellException exception,
    @Schema(description = "Whether output or a display was dropped at its limit.")
        boolean truncated) {

  /** Only after the last is the context's state gone. */
  public enum CellStatus implements Word {
    OK,
    FAILED,
    INTERRUPTED,
    TIMED_OUT,
    LOST
  }

  /** A value, in each form that it has. All of it is the guest's word. */
  @JsonInclude(JsonInclude.Include.NON_NULL)
  public record Display(
      @Schema(description = "Whether it is the value of the trailing expression.") boolean main,
      @Nullable String text,
      @Nullable String html,
      @Nullable String markdown,
      @Nullable String latex,
      @Nullable String svg,
      @Nullable String javascript,
      @Nullable Bytes pngBase64,
      @Nullable Bytes jpegBase64,
      @Nullable Bytes pdfBase64,
      @Schema(implementation = Object.class) @Nullable JsonNode json,
      @Schema(description = "A DataFrame's columns.", implementation = Object.class)
          @Nullable JsonNode data,
      @Schema(description = "What a matplotlib figure shows.", implementation = Object.class)
          @Nullable JsonNode chart,
      @Schema(description = "Other forms, by media type.", implementation = Object.class)
          @Nullable JsonNode extra) {}

  /** Why a cell did not run to its end. */
  public record CellException(String name, String value, String traceback) {}

  /** One event of a cell. It has the fields of its type. */
  @Schema
  @JsonInclude(JsonInclude.Include.NON_NULL)
  public record CellEvent(
      @Schema(description = "started, stdout, stderr, display or result.") String type,
      @Nullable Long executionCount,
      @Nullable String text,
      @Nullable Display display,
      @Schema(description = "Without its output and its displays.") @Nullable CellResult result) {}

  /** An interpreter that keeps its state between cells. */
  @Schema
  public record CodeContext(String id, String language, String cwd, String user) {}

  /** The default ones first, and then oldest first. */
  @Schema
  public record ContextList(List<CodeContext> contexts) {}
}
