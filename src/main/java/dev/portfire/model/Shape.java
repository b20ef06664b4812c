package dev.portfire.model;

/** A VM's size. A snapshot fixes it, so limits are rounded up to a few classes. */
public record Shape(int classMib, int vcpus) {
  private static final int SMALLEST_MIB = 256;

  public static Shape of(Limits limits) {
    int classMib = SMALLEST_MIB;
    while (classMib < limits.memoryMib()) {
      classMib *= 2;
    }
    return new Shape(classMib, (int) Math.ceilDiv(limits.cpuPercent(), 100));
  }

  /**
   * The class plus a reserve for what is outside the program's cgroup: the kernel, its page
   * structures (1/64 of memory), the agent, and the preloaded part of the template.
   */
  public int memoryMib() {
    return classMib + 104 + classMib / 32 + 2 * (vcpus - 1);
  }

  @Override
  public String toString() {
    return classMib + " MiB, " + vcpus + (vcpus == 1 ? " vCPU" : " vCPUs");
  }
}
