package dev.portfire.channel;

import dev.portfire.model.Bytes;
import dev.portfire.model.Ids;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;

/**
 * The agent's operations. It acts on them in order, so callers may send several and then await
 * each, in one round trip.
 */
public final class Agent implements Closeable {
  static final int USAGE_BYTES = 40;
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

  /**
   * Whether it runs on a kernel that is not ours. Then its samples have only blocked calls, and its
   * network only the ports that it is given.
   */
  public boolean isContained() {
    return channel.isContained();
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

  /**
   * Gives the next process the working directory as it was at the first such call, and empty
   * temporary directories. No process may be left.
   */
  public ChannelStream renewScratch() throws IOException {
    return channel.open(Operation.RENEW, new Payload());
  }

  /** Whether it applies guards and takes samples. One in an old sandbox may not. */
  public boolean canGuard() {
    return channel.knows(Operation.OBSERVE);
  }

  /**
   * Attaches the kernel's probes, which takes a while the first time.
   *
   * @param tracing whether they also note files, programs and failures
   * @param afresh whether what they have noted so far is dropped
   */
  public ChannelStream observe(boolean tracing, boolean afresh) throws IOException {
    return channel.open(Operation.OBSERVE, new Payload().u32((tracing ? 1 : 0) | (afresh ? 2 : 0)));
  }

  public Sample sample() throws IOException {
    return Sample.of(channel.open(Operation.SAMPLE, new Payload().u32(0)));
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

  /** The rest is only for a writable guest. */
  public Jobs jobs() {
    return new Jobs(channel);
  }

  public GuestTree tree(Account account) {
    return new GuestTree(channel, account);
  }

  public GuestDisks disks() {
    return new GuestDisks(channel);
  }

  /** Limits all jobs together. */
  public ChannelStream confine(long memoryMib, long processes, long cpuPercent) throws IOException {
    return channel.open(
        Operation.CONFINE, new Payload().u64(memoryMib << 20).u32(processes).u32(cpuPercent));
  }

  /** What a guest's users can gain. The bits are those of the agent's sandbox.c. */
  public enum Sudo {
    OFF(0),
    /** New processes can use it once it is on, and gain nothing until then. */
    LATER(1),
    /** New processes can become root, and file work is held to no user's rights. */
    ON(3);

    private final int bits;

    Sudo(int bits) {
      this.bits = bits;
    }
  }

  /** One in an old sandbox cannot. It knows no file's details either. */
  public boolean canSudo() {
    return channel.knows(Operation.SUDO);
  }

  public ChannelStream sudo(Sudo state) throws IOException {
    return channel.open(Operation.SUDO, new Payload().u32(state.bits));
  }

  /** Freezes or thaws all jobs, with their deadlines. */
  public ChannelStream hold(boolean frozen) throws IOException {
    return channel.open(Operation.HOLD, new Payload().u32(frozen ? 1 : 0));
  }

  /** By the guest's own account. */
  public record Consumption(
      Duration cpu, long memoryBytes, long cacheBytes, long diskBytes, long freeDiskBytes) {}

  public Consumption usage() throws IOException {
    ByteBuffer usage = channel.open(Operation.USAGE, new Payload()).result(USAGE_BYTES);
    LongSupplier next = () -> Math.max(0, usage.getLong());
    return new Consumption(
        Duration.of(next.getAsLong(), ChronoUnit.MICROS),
        next.getAsLong(),
        next.getAsLong(),
        next.getAsLong(),
        next.getAsLong());
  }

  /** A TCP connection to the guest's own loopback. If nothing listens, the stream fails at once. */
  public ChannelStream dial(int port) throws IOException {
    return channel.open(Operation.DIAL, new Payload().u32(port));
  }

  @Override
  public void close() {
    channel.close();
  }
}
