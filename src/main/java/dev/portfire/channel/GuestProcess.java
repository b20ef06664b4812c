package dev.portfire.channel;

import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Shape;
import dev.portfire.profile.Guard;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A process in the guest, with its descendants. It belongs to the agent, not to a connection. */
public final class GuestProcess {
  /** The limits that the guest's kernel enforces. */
  public record Allowance(long memoryMib, long tmpMib, long processes, long cpuPercent) {
    public static Allowance of(Limits limits) {
      return new Allowance(
          limits.memoryMib(), limits.tmpMib(), limits.processes(), limits.cpuPercent());
    }

    public Allowance withTmp(long mib) {
      return new Allowance(memoryMib, mib, processes, cpuPercent);
    }

    /** All that the VM has, for work that is not the program's. */
    public static Allowance whole(Shape shape) {
      return new Allowance(
          shape.classMib(),
          shape.classMib(),
          Limit.PROCESSES.highestCeiling(),
          100L * shape.vcpus());
    }
  }

  /** A pipe between the agent and the process. */
  public enum Pipe {
    STDIN(0),
    STDOUT(1),
    STDERR(2),
    CONTROL(3);

    private final int descriptor;

    Pipe(int descriptor) {
      this.descriptor = descriptor;
    }
  }

  private final Channel channel;
  private final int id;

  GuestProcess(Channel channel, int id) {
    this.channel = channel;
    this.id = id;
  }

  int id() {
    return id;
  }

  private Payload request() {
    return new Payload().u32(id);
  }

  /** A held process waits, before its exec, for its control pipe to close. */
  public ChannelStream spawn(
      Account account, List<String> command, Map<String, String> environment, boolean held)
      throws IOException {
    return spawn(account, command, environment, held, Guard.USUAL);
  }

  public ChannelStream spawn(
      Account account,
      List<String> command,
      Map<String, String> environment,
      boolean held,
      Guard guard)
      throws IOException {
    List<String> variables =
        environment.entrySet().stream()
            .map(entry -> entry.getKey() + "=" + entry.getValue())
            .toList();
    return channel.open(
        Operation.SPAWN,
        account
            .appendTo(request().u32(held ? 1 : 0))
            .strings(command)
            .strings(variables)
            .guard(channel.honoured(guard)));
  }

  public ChannelStream limit(Allowance allowance) throws IOException {
    return channel.open(
        Operation.LIMIT,
        request()
            .u64(allowance.memoryMib() << 20)
            .u64(allowance.tmpMib() << 20)
            .u32(allowance.processes())
            .u32(allowance.cpuPercent()));
  }

  /**
   * Starts the clocks. The stream's data goes to the control pipe, and {@link Exit#of} reads its
   * result. A CPU time of zero is no limit.
   */
  public ChannelStream start(Duration timeout, Duration cpuTime) throws IOException {
    return channel.open(
        Operation.START, request().u64(timeout.toMillis() * 1000).u64(cpuTime.toMillis() * 1000));
  }

  public ChannelStream input(Pipe pipe) throws IOException {
    return channel.open(Operation.INPUT, request().u32(pipe.descriptor));
  }

  /** Past {@code limit} bytes the agent drops the output, so a flood never crosses the channel. */
  public Output output(Pipe pipe, long limit) throws IOException {
    return new Output(
        channel.open(Operation.OUTPUT, request().u32(pipe.descriptor).u64(limit)), limit);
  }

  /** For {@link Sample#of}, once it has ended. */
  public ChannelStream lastSample() throws IOException {
    return channel.open(Operation.SAMPLE, request());
  }

  public ChannelStream kill() throws IOException {
    return channel.open(Operation.KILL, request());
  }

  /** Its clocks stand still while it is frozen. */
  public ChannelStream freeze(boolean frozen) throws IOException {
    return channel.open(Operation.FREEZE, request().u32(frozen ? 1 : 0));
  }

  /** Kills it if need be, and is done when nothing of it is left. */
  public ChannelStream release() throws IOException {
    return channel.open(Operation.RELEASE, request());
  }

  /** What a process writes to one pipe. */
  public final class Output implements Closeable {
    private final ChannelStream stream;
    private long left;

    private Output(ChannelStream stream, long limit) {
      this.stream = stream;
      this.left = limit;
    }

    /** Null at the end. */
    public @Nullable ByteBuffer read() throws IOException {
      ByteBuffer data = stream.read();
      left -= data == null ? 0 : data.remaining();
      if (left < 0) {
        throw channel.fail(new Violation("output past its limit"));
      }
      return data;
    }

    /** Waits for the end. */
    public boolean wasTruncated() throws IOException {
      return stream.result(8).getLong() != 0;
    }

    @Override
    public void close() throws IOException {
      stream.close();
    }
  }
}
