package dev.portfire.mcp;

import dev.portfire.gate.Denial;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import io.modelcontextprotocol.spec.McpSchema;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A tool's result, worded so that a model can tell what to do differently. */
final class Answer {
  private static final int MAX_IMAGES = 8;
  private static final int MAX_IMAGE_BYTES = 3 << 20;
  private static final int MAX_DENIALS = 5;

  private final Overflow overflow;
  private final Caller caller;
  private final List<String> paragraphs = new ArrayList<>();
  private final List<McpSchema.Content> images = new ArrayList<>();
  private boolean failed;

  Answer(Overflow overflow, Caller caller) {
    this.overflow = overflow;
    this.caller = caller;
  }

  Answer say(String text) {
    paragraphs.add(text);
    return this;
  }

  Answer fail(String text) {
    failed = true;
    return say(text);
  }

  boolean hasFailed() {
    return failed;
  }

  /** What a program wrote. The heading may be empty. */
  Answer show(String heading, @Nullable String text) {
    return text == null || text.isEmpty()
        ? this
        : say((heading.isEmpty() ? "" : heading + ":\n") + overflow.shorten(caller, text));
  }

  /** Returns false if it is no PNG and no JPEG. */
  boolean showImage(byte[] content) {
    String start = HexFormat.of().formatHex(content, 0, Math.min(4, content.length));
    String type =
        start.equals("89504e47") ? "image/png" : start.startsWith("ffd8ff") ? "image/jpeg" : "";
    if (type.isEmpty()) {
      return false;
    }
    if (images.size() < MAX_IMAGES && content.length <= MAX_IMAGE_BYTES) {
      images.add(
          McpSchema.ImageContent.builder(Base64.getEncoder().encodeToString(content), type)
              .build());
    } else {
      say(
          "An image is left out: a result has at most %d, of %d MiB each. Make fewer, or smaller ones."
              .formatted(MAX_IMAGES, MAX_IMAGE_BYTES >> 20));
    }
    return true;
  }

  /** By the words of a run's or a process's status. */
  Answer ended(
      String status, @Nullable Integer exitCode, @Nullable Integer signal, List<Limit> hit) {
    switch (status) {
      case "exited" -> {
        if (!Objects.equals(exitCode, 0)) {
          fail("It exited with code " + exitCode + ".");
        }
      }
      case "signalled" -> fail("Signal " + signal + " ended it.");
      case "compile_failed" -> fail("It did not compile.");
      case "timed_out", "out_of_memory" -> fail("It was stopped at a limit.");
      default -> fail("It was " + status + ".");
    }
    hit.stream().map(Answer::adviceOn).distinct().forEach(this::say);
    return this;
  }

  static String adviceOn(Limit limit) {
    return switch (limit) {
      case TIMEOUT_MS, CPU_MS, CPU_PERCENT ->
          "It ran out of time. Do less at once, or give a larger timeout_ms.";
      case MEMORY_MIB ->
          "It ran out of memory. Work on smaller pieces, or give a larger memory_mib to run_code or"
              + " create_sandbox.";
      case TMP_MIB -> "It filled its disk. Write less, or use a sandbox, which has more room.";
      case PROCESSES -> "It reached the limit on processes and threads. Start fewer at once.";
      case OUTPUT_BYTES ->
          "Its output went past the limit, and the rest is lost. Print less, or write to a file in"
              + " a sandbox.";
    };
  }

  Answer denied(List<Denial> denials) {
    for (Denial denial :
        denials.subList(Math.max(0, denials.size() - MAX_DENIALS), denials.size())) {
      String advice =
          switch (denial.kind()) {
            case DNS, CONNECT, TLS, REQUEST ->
                "Only hosts in allow_hosts can be reached. Name it there, in a new call or a new"
                    + " sandbox, or do without it.";
            case UNREACHABLE -> "It was allowed, so check its name and port.";
            case LIMIT -> "Use the network less.";
            case CONTENT, TOOL, APPROVAL, SYSCALL, PATH ->
                "That is the operator's rule, so trying again will not help.";
          };
      say("Denied: %s, since %s. %s".formatted(denial.target(), denial.reason(), advice));
    }
    return this;
  }

  Answer refused(Refusal refusal) {
    String advice =
        switch (refusal.code()) {
          case LIMIT_OVER_CEILING -> " Ask for less.";
          case FORBIDDEN, APPROVAL_DENIED ->
              " Only the operator can change that, so do without it or tell the user.";
          case SANDBOX_DEAD -> " Its files and state are gone. Call create_sandbox for a new one.";
          case QUOTA_EXCEEDED, NO_ROOM ->
              " End a sandbox that you no longer need, or wait and try again.";
          default ->
              refusal.code().isRetryable() ? " Nothing ran. Wait a moment, and try again." : "";
        };
    return fail("Refused: " + refusal.getMessage() + "." + advice);
  }

  McpSchema.CallToolResult result() {
    var result = McpSchema.CallToolResult.builder().isError(failed);
    if (!paragraphs.isEmpty() || images.isEmpty()) {
      result.addTextContent(
          paragraphs.isEmpty()
              ? "It ended well, and printed nothing."
              : String.join("\n", paragraphs));
    }
    images.forEach(result::addContent);
    return result.build();
  }
}
