package dev.portfire.watch;

import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** What a task's processes did. Each thing is there once, in the order of its first time. */
@Schema
public record Trace(
    List<TracedProgram> programs,
    List<TracedFile> files,
    List<TracedConnection> connections,
    List<TracedFailure> failures,
    @Schema(description = "How many events found no room.") long dropped) {

  /** A program that was executed. */
  public record TracedProgram(String path, List<String> args, long count) {}

  /** A file or a directory that was opened, with its links resolved. */
  public record TracedFile(
      String path, @Schema(description = "read, write or execute.") String access, long count) {}

  /** An address that was connected or sent to, whether that worked or not. */
  public record TracedConnection(
      String target, @Schema(description = "tcp, udp, unix or raw.") String protocol, long count) {}

  /** A system call that failed. */
  public record TracedFailure(String call, String error, long count) {}

  /** About how much memory it takes. */
  public long weight() {
    return 1000L * programs.size()
        + 400L * (files.size() + connections.size())
        + 100L * failures.size();
  }
}
