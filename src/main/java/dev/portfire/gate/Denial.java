package dev.portfire.gate;

import dev.portfire.model.Word;
import java.util.List;

/** Something that a program tried, and did not get. */
public record Denial(Kind kind, String target, String reason) {
  /** Where it was decided. */
  public enum Kind implements Word {
    DNS,
    CONNECT,
    TLS,
    REQUEST,
    CONTENT,
    LIMIT,
    TOOL,
    APPROVAL,
    /** It was allowed, but the other side could not be reached. */
    UNREACHABLE,
    /** This and the next are a profile's, inside the guest. */
    SYSCALL,
    PATH;

    boolean isOfADestination() {
      return this == DNS || this == CONNECT || this == TLS;
    }
  }

  /** A run's denials, each once. */
  public record Listing(List<Denial> first, boolean truncated) {
    public static final Listing NONE = new Listing(List.of(), false);
  }
}
