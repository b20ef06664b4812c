package dev.portfire.daemon;

import dev.portfire.model.SetupException;
import dev.portfire.tenant.Load;
import java.lang.management.ManagementFactory;

/**
 * How the host is shared out, so that full load stays clear of the OOM killer.
 *
 * @param room for runs and the pool together
 * @param poolSize negative where the operator has not said
 * @param poolMaxSize the same
 */
record Sizing(
    Load room, int poolSize, int poolMaxSize, int queueSize, long queueMib, long freeDiskMib) {
  private static final int DEFAULT_POOL = 4;

  /** The JVM beyond its heap. */
  private static final long JVM_MIB = 256;

  /** What the host has. */
  record Host(long memoryMib, long heapMib, int cores) {
    static Host here() {
      return new Host(
          ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                  .getTotalMemorySize()
              >> 20,
          Runtime.getRuntime().maxMemory() >> 20,
          Runtime.getRuntime().availableProcessors());
    }
  }

  /** A tenth of the memory is left to the system, and of the heap, half to runs. */
  static Sizing of(Settings settings, Host host) {
    long forVms = host.memoryMib() * 9 / 10 - host.heapMib() - JVM_MIB;
    return new Sizing(
        new Load(
            settings.number(Setting.CAPACITY_RUNS, 4L * host.cores(), 1, 100_000),
            settings.number(Setting.CAPACITY_MEMORY_MIB, forVms, 1, 1L << 30),
            host.heapMib() / 2,
            settings.number(Setting.CAPACITY_CPU_PERCENT, 200L * host.cores(), 1, 10_000_000)),
        (int) settings.number(Setting.POOL_SIZE, -1, 0, 10_000),
        (int) settings.number(Setting.POOL_MAX_SIZE, -1, 0, 10_000),
        (int) settings.number(Setting.QUEUE_SIZE, 512, 0, 100_000),
        settings.number(
            Setting.QUEUE_MIB,
            Math.min(256, host.heapMib() / 8),
            1,
            Math.max(1, host.heapMib() / 4)),
        settings.number(Setting.CAPACITY_FREE_DISK_MIB, 512, 0, 1L << 40));
  }

  /** The default pool takes at most half of the memory. */
  int poolSize(long vmMib) {
    long usual = Math.clamp(room.memoryMib() / vmMib / 2, 0, DEFAULT_POOL);
    return fitting(
        Setting.POOL_SIZE,
        poolSize >= 0 ? poolSize : poolMaxSize >= 0 ? Math.min(usual, poolMaxSize) : usual,
        vmMib);
  }

  int poolMaxSize(long vmMib) {
    if (poolMaxSize >= 0 && poolMaxSize < poolSize) {
      throw new SetupException(
          "%s is less than %s".formatted(Setting.POOL_MAX_SIZE.key(), Setting.POOL_SIZE.key()));
    }
    return poolMaxSize < 0 ? poolSize(vmMib) : fitting(Setting.POOL_MAX_SIZE, poolMaxSize, vmMib);
  }

  private int fitting(Setting setting, long size, long vmMib) {
    if ((size + 1) * vmMib > room.memoryMib()) {
      throw new SetupException(
          "%s is %d, but one run and a %s of %d need %d MiB"
              .formatted(
                  Setting.CAPACITY_MEMORY_MIB.key(),
                  room.memoryMib(),
                  setting.key(),
                  size,
                  (size + 1) * vmMib));
    }
    return (int) size;
  }

  Load forRuns(long vmMib) {
    return new Load(
        room.runs(),
        room.memoryMib() - poolMaxSize(vmMib) * vmMib,
        room.heapMib(),
        room.cpuPercent());
  }
}
