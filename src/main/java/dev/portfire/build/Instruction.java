package dev.portfire.build;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.Map;

/**
 * One instruction of a Dockerfile, with nothing expanded yet.
 *
 * @param line where it begins
 * @param text what follows its flags
 */
record Instruction(
    int line, Keyword keyword, Map<String, String> flags, String text, List<Heredoc> heredocs) {

  /** With the flags that each takes. */
  enum Keyword {
    FROM("platform"),
    RUN("network"),
    COPY("from chown chmod link"),
    ADD("chown chmod link checksum"),
    ENV(""),
    ARG(""),
    WORKDIR(""),
    USER(""),
    SHELL(""),
    CMD(""),
    ENTRYPOINT(""),
    LABEL(""),
    MAINTAINER(""),
    EXPOSE(""),
    VOLUME(""),
    STOPSIGNAL(""),
    HEALTHCHECK("interval timeout start-period start-interval retries");

    private final String flags;

    Keyword(String flags) {
      this.flags = flags;
    }

    /** Whether the build puts in its variables, and not a shell. */
    boolean expands() {
      return List.of(FROM, COPY, ADD, ENV, ARG, WORKDIR, USER).contains(this);
    }

    boolean takes(String flag) {
      return !flag.isEmpty() && List.of(flags.split(" ", -1)).contains(flag);
    }
  }

  /**
   * A here-document.
   *
   * @param marker as it stands in the instruction, such as {@code <<-"EOF"}
   * @param body as it was written, with its tabs
   */
  record Heredoc(String marker, String name, String body) {
    boolean expands() {
      return !marker.matches(".*['\"].*");
    }

    String content() {
      return marker.contains("<<-") ? body.replaceAll("(?md)^\\t+", "") : body;
    }
  }

  static Refusal refusal(int line, String complaint) {
    return Refusal.invalid("dockerfile", "line " + line + ": " + complaint);
  }

  Refusal refusal(String complaint) {
    return refusal(line, keyword + " " + complaint);
  }

  @Override
  public String toString() {
    var words = new StringBuilder(keyword.name());
    flags.forEach((name, value) -> words.append(" --").append(name).append('=').append(value));
    return Text.printable(words + " " + text.replaceAll("\\s+", " "), 200);
  }
}
