package dev.portfire.tenant;

/**
 * What runs take of the host, or what the host has for them.
 *
 * @param memoryMib the most that their VMs, with their VMMs, can hold
 * @param heapMib the most that their files and output can take in the daemon
 */
public record Load(long runs, long memoryMib, long heapMib, long cpuPercent) {
  static final Load NONE = new Load(0, 0, 0, 0);

  Load plus(Load other, int times) {
    return new Load(
        runs + times * other.runs,
        memoryMib + times * other.memoryMib,
        heapMib + times * other.heapMib,
        cpuPercent + times * other.cpuPercent);
  }

  boolean fitsIn(Load room) {
    return runs <= room.runs
        && memoryMib <= room.memoryMib
        && heapMib <= room.heapMib
        && cpuPercent <= room.cpuPercent;
  }
}
