package dev.portfire.daemon;

import static dev.portfire.model.Finding.Grade.FAIL;
import static dev.portfire.model.Finding.Grade.WARN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.portfire.model.Disk;
import dev.portfire.model.Finding;
import dev.portfire.vmm.Kvm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a host should be like before it runs strangers' code. It only reads /proc and /sys.
 *
 * @param root the file system's root, which tests replace
 */
record HostChecks(Path root) {
  private static final int MANY_MOUNTS = 300;
  private static final String CPU = "sys/devices/system/cpu/";
  private static final String KVM = "sys/module/kvm/parameters/";

  List<Finding> all() throws IOException {
    return List.of(
        kernel(),
        hardware(),
        kvmNode(),
        nestedPaging(),
        bareMetal(),
        cgroups(),
        cgroupMoves(),
        mounts(),
        swap(),
        pageMerging(),
        smt(),
        cpuFlaws(),
        hugePages(),
        timers(),
        console(),
        ecc());
  }

  /** Empty if it is not there. */
  private String read(String path) {
    try {
      return Files.readString(root.resolve(path), ISO_8859_1).strip();
    } catch (IOException e) {
      return "";
    }
  }

  private List<String> words(String path) {
    return List.of(read(path).split("\\s+", -1));
  }

  private Finding kernel() {
    String release = read("proc/sys/kernel/osrelease");
    Matcher version = Pattern.compile("(\\d{1,4})\\.(\\d{1,4}).*").matcher(release);
    return Finding.of(
        "kernel",
        version.matches()
            && Integer.parseInt(version.group(1)) * 10_000 + Integer.parseInt(version.group(2))
                >= 50_010,
        FAIL,
        "Linux " + release,
        "upgrade to 5.10 or later");
  }

  private Finding hardware() throws IOException {
    Optional<String> obstacle = Kvm.hardwareObstacle(root);
    return Finding.of(
        "kvm",
        obstacle.isEmpty(),
        FAIL,
        obstacle.orElse("the CPU has hardware virtualisation"),
        "use a bare-metal host with VT-x or AMD-V enabled in its firmware, or a VM with nested"
            + " virtualisation");
  }

  private Finding kvmNode() {
    String device = read("sys/class/misc/kvm/dev");
    return Finding.of(
        "kvm-device",
        device.equals("10:232"),
        FAIL,
        device.isEmpty()
            ? "KVM is not loaded"
            : "KVM is device " + device + ", and the jailer expects 10:232",
        "sudo modprobe kvm_intel (or kvm_amd)");
  }

  private Finding nestedPaging() {
    boolean on =
        (read("sys/module/kvm_intel/parameters/ept") + read("sys/module/kvm_amd/parameters/npt"))
            .matches("Y|1");
    return Finding.of(
        "nested-paging",
        on,
        WARN,
        "EPT or NPT is " + (on ? "on" : "off, so guests are slow, and more of KVM is exposed"),
        "load kvm_intel with ept=1, or kvm_amd with npt=1");
  }

  private Finding bareMetal() {
    boolean nested = words("proc/cpuinfo").contains("hypervisor");
    return Finding.of(
        "bare-metal",
        !nested,
        WARN,
        nested ? "this host is itself a VM" : "no hypervisor is below this host",
        "prefer bare metal, the only place where Firecracker's makers test it");
  }

  private Finding cgroups() {
    List<String> missing =
        Stream.of("cpu", "memory", "pids", "io")
            .filter(name -> !words("sys/fs/cgroup/cgroup.controllers").contains(name))
            .toList();
    return Finding.of(
        "cgroups",
        missing.isEmpty(),
        missing.equals(List.of("io")) ? WARN : FAIL,
        missing.isEmpty()
            ? "v2, with cpu, memory, pids and io"
            : "cgroup v2 lacks " + String.join(", ", missing),
        "boot with systemd.unified_cgroup_hierarchy=1, and without cgroup_disable");
  }

  private Finding cgroupMoves() {
    boolean on =
        read("proc/mounts")
            .lines()
            .anyMatch(mount -> mount.contains(" cgroup2 ") && mount.contains("favordynmods"));
    return Finding.of(
        "cgroup-moves",
        on,
        WARN,
        "favordynmods is " + (on ? "on" : "off, which can add milliseconds to a VM's start"),
        "on Linux 6.0 or later: sudo mount -o remount,favordynmods /sys/fs/cgroup");
  }

  private Finding mounts() {
    long count = read("proc/mounts").lines().count();
    return Finding.of(
        "mounts",
        count <= MANY_MOUNTS,
        WARN,
        count + " mounts, which every jail copies",
        "keep them under " + MANY_MOUNTS + ": remove snaps and containers from this host");
  }

  private Finding swap() {
    boolean none = read("proc/swaps").lines().count() <= 1;
    return Finding.of(
        "swap",
        none,
        WARN,
        none ? "none" : "code and output could be written to swap",
        "sudo swapoff -a, and remove it from /etc/fstab");
  }

  private Finding pageMerging() {
    boolean on = read("sys/kernel/mm/ksm/run").equals("1");
    return Finding.of(
        "page-merging",
        !on,
        FAIL,
        "KSM is " + (on ? "on, which lets a guest learn of another's pages" : "off"),
        "echo 2 | sudo tee /sys/kernel/mm/ksm/run, and disable ksmtuned");
  }

  private Finding smt() {
    boolean on = read(CPU + "smt/active").equals("1");
    return Finding.of(
        "smt",
        !on,
        WARN,
        on ? "on, so two tenants can share a core" : "off",
        "echo off | sudo tee /" + CPU + "smt/control, and boot with nosmt");
  }

  private Finding cpuFlaws() throws IOException {
    Path directory = root.resolve(CPU + "vulnerabilities");
    if (!Files.isDirectory(directory)) {
      return new Finding(
          "cpu-flaws", WARN, "the kernel does not report them", "use the distribution's kernel");
    }
    List<String> open =
        Disk.list(directory).stream()
            .map(file -> file.getFileName().toString())
            .filter(name -> read(CPU + "vulnerabilities/" + name).contains("Vulnerable"))
            .toList();
    return Finding.of(
        "cpu-flaws",
        open.isEmpty(),
        FAIL,
        open.isEmpty() ? "none is open" : "vulnerable to " + String.join(", ", open),
        "install intel-microcode or amd64-microcode and the newest kernel, remove mitigations=off,"
            + " and reboot");
  }

  private Finding hugePages() {
    boolean affected = !read(CPU + "vulnerabilities/itlb_multihit").equals("Not affected");
    String mode = read(KVM + "nx_huge_pages");
    String detail =
        "nx_huge_pages is "
            + (mode.isEmpty() ? "unknown" : mode)
            + ", and the CPU "
            + (affected ? "may have" : "does not have")
            + " the iTLB multihit flaw";
    return affected
        ? Finding.of(
            "nx-huge-pages",
            !mode.matches("never|N"),
            FAIL,
            detail,
            "boot with kvm.nx_huge_pages=auto, or a guest can halt the host")
        : Finding.of(
            "nx-huge-pages",
            mode.equals("never"),
            WARN,
            detail,
            "boot with kvm.nx_huge_pages=never, which starts VMs sooner");
  }

  private Finding timers() {
    String period = read(KVM + "min_timer_period_us");
    return Finding.of(
        "timers",
        period.matches("[0-9]{1,9}") && Long.parseLong(period) >= 500,
        WARN,
        period.isEmpty()
            ? "unknown"
            : "a guest can make the host fire a timer every " + period + " us",
        "boot with kvm.min_timer_period_us=500");
  }

  private Finding console() {
    boolean quiet = words("proc/cmdline").containsAll(List.of("quiet", "loglevel=1"));
    return Finding.of(
        "console",
        quiet,
        WARN,
        quiet ? "quiet" : "kernel messages go to the console, which can stall restores",
        "boot with quiet loglevel=1");
  }

  private Finding ecc() {
    boolean seen = Files.exists(root.resolve("sys/devices/system/edac/mc/mc0"));
    return Finding.of(
        "ecc",
        seen,
        WARN,
        seen ? "memory has error correction" : "no error-correcting memory shows",
        "use ECC memory, against Rowhammer, and load its EDAC driver");
  }
}
