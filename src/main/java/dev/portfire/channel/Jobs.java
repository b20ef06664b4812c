package dev.portfire.channel;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.profile.Guard;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A writable guest's processes, by their pids. The agent keeps their output, so a reader may come
 * and go.
 */
public final class Jobs {
  /** As an offset: wherever the output has got to. */
  public static final long NOW = -1;

  public static final int MAX_LABEL = 4095;
  private static final int MAX_JOBS = 128;

  /**
   * What to start.
   *
   * @param columns of its terminal, or zero for pipes
   * @param timeout zero for none
   * @param label is kept for listings
   */
  public record Launch(
      Account account,
      List<String> command,
      Map<String, String> environment,
      long columns,
      long rows,
      Duration timeout,
      long outputBytes,
      String label) {}

  /** A job that the agent knows. */
  public record Listed(int pid, boolean ended, String label) {}

  /**
   * Output, good until the next is read. A terminal's is all stdout. The first of each stream is
   * empty.
   */
  public record Piece(boolean stderr, long offset, ByteBuffer data) {}

  /** How a job ended. */
  public record End(Exit exit, boolean stdoutTruncated, boolean stderrTruncated) {}

  private final Channel channel;

  Jobs(Channel channel) {
    this.channel = channel;
  }

  /** Returns the pid. */
  public int start(Launch launch) throws IOException {
    return start(launch, Guard.USUAL);
  }

  public int start(Launch launch, Guard guard) throws IOException {
    Payload request =
        launch
            .account()
            .appendTo(new Payload())
            .strings(launch.command())
            .strings(
                launch.environment().entrySet().stream()
                    .map(pair -> pair.getKey() + "=" + pair.getValue())
                    .toList())
            .u32(launch.columns())
            .u32(launch.rows())
            .u64(launch.timeout().toMillis() * 1000)
            .u64(launch.outputBytes())
            .string(launch.label())
            .guard(channel.honoured(guard));
    int pid = channel.open(Operation.JOB, request).result(4).getInt();
    if (pid <= 0) {
      throw channel.fail(new Violation("an impossible pid"));
    }
    return pid;
  }

  public void signal(int pid, int signal) throws IOException {
    control(new Payload().u32(pid).u32(0).u32(signal));
  }

  public void resize(int pid, long columns, long rows) throws IOException {
    control(new Payload().u32(pid).u32(1).u32(columns).u32(rows));
  }

  public void endInput(int pid) throws IOException {
    control(new Payload().u32(pid).u32(2));
  }

  private void control(Payload request) throws IOException {
    channel.open(Operation.CONTROL, request).await();
  }

  /** What is written to the stream goes to the job's stdin. Its end is not the end of that. */
  public ChannelStream feed(int pid) throws IOException {
    return channel.open(Operation.FEED, new Payload().u32(pid));
  }

  public List<Listed> list() throws IOException {
    try (ChannelStream stream = Errand.LIST_JOBS.runAsRoot(channel, new Payload())) {
      List<Listed> jobs = new ArrayList<>();
      for (var records = new Records(stream); records.hasMore(); ) {
        if (jobs.size() == MAX_JOBS) {
          throw channel.fail(new Violation("too many processes"));
        }
        jobs.add(
            new Listed(
                (int) records.within(1, Integer.MAX_VALUE),
                records.u64() != 0,
                new String(records.string(MAX_LABEL).array(), UTF_8)));
      }
      stream.await();
      return jobs;
    }
  }

  /** What the agent no longer has is skipped, so a piece may begin past where the last ended. */
  public Follower follow(int pid, long stdoutOffset, long stderrOffset) throws IOException {
    return new Follower(
        channel.open(Operation.FOLLOW, new Payload().u32(pid).u64(stdoutOffset).u64(stderrOffset)));
  }

  /** One reader of a job's output. */
  public static final class Follower implements Closeable {
    private final ChannelStream stream;
    private final Records records;

    private Follower(ChannelStream stream) {
      this.stream = stream;
      this.records = new Records(stream);
    }

    /** Null once the job has ended, and all has been read. */
    public @Nullable Piece read() throws IOException {
      if (!records.hasMore()) {
        return null;
      }
      boolean stderr = records.within(0, 1) == 1;
      long offset = records.within(0, 1L << 60);
      return new Piece(
          stderr,
          offset,
          ByteBuffer.wrap(records.bytes((int) records.within(0, Frame.MAX_DATA)).array()));
    }

    public End end() throws IOException {
      ByteBuffer result = stream.result(Exit.REPORT_BYTES + 4);
      Exit exit = Exit.decode(result);
      int truncated = result.getInt();
      return new End(exit, (truncated & 1) != 0, (truncated & 2) != 0);
    }

    @Override
    public void close() {
      stream.reset();
    }
  }
}
