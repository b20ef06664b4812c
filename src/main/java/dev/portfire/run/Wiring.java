package dev.portfire.run;

import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestProcess;
import dev.portfire.gate.Mask;
import dev.portfire.model.Bytes;
import dev.portfire.sandbox.Execution;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;

/** Joins a process's streams to its run, and keeps secret values out of the output. */
final class Wiring implements Execution.Streams {
  private final Run run;
  private final Bytes firstInput;

  /** Empty when there is nothing to mask. The run's monitor guards the flows. */
  private final Map<GuestProcess.Pipe, Mask.Flow> masks;

  Wiring(Run run, Bytes firstInput, Mask mask) {
    this.run = run;
    this.firstInput = firstInput;
    this.masks =
        mask.isEmpty()
            ? Map.of()
            : Map.of(
                GuestProcess.Pipe.STDOUT,
                mask.forOutput(),
                GuestProcess.Pipe.STDERR,
                mask.forOutput());
  }

  @Override
  public void connectInput(ChannelStream stdin) throws IOException {
    run.stdin().connect(stdin, firstInput);
  }

  @Override
  public void output(GuestProcess.Pipe pipe, ByteBuffer data) {
    Mask.Flow mask = masks.get(pipe);
    run.record(
        pipe,
        capture ->
            capture.append(
                mask == null
                    ? data
                    : ByteBuffer.wrap(
                        mask.pass(
                            data.array(),
                            data.arrayOffset() + data.position(),
                            data.remaining()))));
  }

  /** What was held back at the cut may be most of a value, and is dropped. */
  @Override
  public void truncated(GuestProcess.Pipe pipe) {
    run.record(
        pipe,
        capture -> {
          Optional.ofNullable(masks.get(pipe)).ifPresent(Mask.Flow::rest);
          capture.markTruncated();
        });
  }

  @Override
  public void started() {
    run.markStarted();
  }

  /** At the end of the output. */
  void flush() {
    masks.forEach(
        (pipe, mask) -> run.record(pipe, capture -> capture.append(ByteBuffer.wrap(mask.rest()))));
  }
}
