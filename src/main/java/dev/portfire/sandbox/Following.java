package dev.portfire.sandbox;

import dev.portfire.channel.GuestError;
import dev.portfire.channel.Jobs;
import dev.portfire.channel.Violation;
import dev.portfire.gate.Mask;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import java.io.IOException;

/** One reader of a process's output. It goes on where it was when a snapshot renews the channel. */
final class Following {
  private final Use use;
  private final int pid;
  private final Client.Events<ProcessResult.ProcessEvent> events;
  private final Track stdout;
  private final Track stderr;
  private boolean announces;

  Following(
      Use use,
      int pid,
      long stdoutOffset,
      long stderrOffset,
      Client.Events<ProcessResult.ProcessEvent> events) {
    this.use = use;
    this.pid = pid;
    this.events = events;
    stdout = new Track("stdout", stdoutOffset);
    stderr = new Track("stderr", stderrOffset);
  }

  /** Its first event then says that it has its place, and so will miss nothing that comes later. */
  Following announcing() {
    announces = true;
    return this;
  }

  ProcessResult toTheEnd() {
    while (true) {
      try {
        return read();
      } catch (GuestError e) {
        throw e.errno() == Errnos.ERANGE
            ? Refusal.invalid("stdout_offset", "it or stderr_offset is past the end of the output")
            : Processes.refusal(e, pid);
      } catch (IOException e) {
        use.reconnect(e, "; the process " + pid + " goes on, and can be followed again");
      }
    }
  }

  private ProcessResult read() throws IOException {
    Jobs.Follower follower = use.own(use.agent().jobs().follow(pid, stdout.read, stderr.read));
    for (Jobs.Piece piece; (piece = follower.read()) != null; ) {
      if (announces) {
        announces = false;
        events.send(new ProcessResult.ProcessEvent("started", pid, null, null, null, null, null));
      }
      (piece.stderr() ? stderr : stdout).take(piece);
    }
    Jobs.End end = follower.end();
    use.presence().newcomers().ended(pid);
    // What was held back at a cut may be most of a secret.
    if (!end.stdoutTruncated()) {
      stdout.flush();
    }
    if (!end.stderrTruncated()) {
      stderr.flush();
    }
    return ProcessResult.of(pid, end);
  }

  /** One stream. Masking holds some bytes back, so what was sent can lag what was read. */
  private final class Track {
    final String name;
    final Mask mask = use.passage().mask();
    Mask.Flow flow = mask.forOutput();
    long read;
    long sent;

    Track(String name, long offset) {
      this.name = name;
      read = offset;
      sent = offset;
    }

    void take(Jobs.Piece piece) throws IOException {
      if (piece.offset() < read) {
        throw new Violation("output that it had sent before");
      }
      if (piece.offset() > read) {
        if (read != Jobs.NOW) {
          events.send(
              new ProcessResult.ProcessEvent(
                  "gap", pid, sent, null, name, piece.offset() - sent, null));
        }
        flow = mask.forOutput();
        sent = piece.offset();
      }
      byte[] data = piece.data().array();
      read = piece.offset() + data.length;
      send(mask.isEmpty() ? data : flow.pass(data, 0, data.length));
    }

    void flush() throws IOException {
      send(flow.rest());
    }

    private void send(byte[] data) throws IOException {
      if (data.length > 0) {
        events.send(
            new ProcessResult.ProcessEvent(name, pid, sent, Bytes.wrap(data), null, null, null));
        sent += data.length;
      }
    }
  }
}
