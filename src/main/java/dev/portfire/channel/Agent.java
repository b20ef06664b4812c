package dev.portfire.channel;

import dev.portfire.model.Bytes;
import dev.portfire.model.Ids;
import java.io.Closeable;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The agent's operations. It acts on them in order, so callers may send several and then await
 * each, in one round trip.
 */
public final class Agent implements Closeable {
  private static final int SEED_BYTES = 64;

  private final Channel channel;
  private final AtomicInteger nextProcess;

  /** Processes that a snapshot already holds have ids below {@code firstProcess}. */
  public Agent(Channel channel, int firstProcess) {
    this.channel = channel;
    this.nextProcess = new AtomicInteger(firstProcess);
  }

  public Channel channel() {
    return channel;
  }

  public ChannelStream setClock(Instant now) throws IOException {
    return channel.open(
        Operation.CLOCK, new Payload().u64(ChronoUnit.MICROS.between(Instant.EPOCH, now)));
  }

  public ChannelStream reseed() throws IOException {
    return channel.open(Operation.RESEED, new Payload().raw(Ids.randomBytes(SEED_BYTES)));
  }

  /** Ports of the guest's own loopback that lead to the host's. */
  public record LoopbackPorts(boolean ipv6, int first, int last) {}

  /** From here on, TCP connections to other addresses arrive as knocks. */
  public ChannelStream openNetwork(List<LoopbackPorts> loopback) throws IOException {
    var ranges = new Payload();
    loopback.forEach(
        ports -> ranges.u32(ports.ipv6() ? 2 : 1).u32(ports.first()).u32(ports.last()));
    return channel.open(Operation.NETWORK, ranges);
  }

  /**
   * Writes a file under /run. If {@code hidden} names one, it begins with that and stands in for
   * it.
   */
  public ChannelStream shadow(String path, String hidden, Bytes content) throws IOException {
    return channel.open(
        Operation.SHADOW, new Payload().string(path).string(hidden).raw(content.array()));
  }

  /** A handle for a process that is yet to be spawned. */
  public GuestProcess newProcess() {
    return process(nextProcess.getAndIncrement());
  }

  public GuestProcess process(int id) {
    return new GuestProcess(channel, id);
  }

  public GuestFiles files(Account account) {
    return new GuestFiles(channel, account);
  }

  @Override
  public void close() {
    channel.close();
  }
}
