package dev.portfire.watch;

import dev.portfire.model.Word;
import dev.portfire.profile.Linux;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What tasks are compared by. Those with system calls together make the mix of calls. */
enum Feature implements Word {
  CPU_MS(5000, "used %s ms of CPU", ""),
  MEMORY_MIB(64, "held %s MiB of memory", ""),
  LIMITS(0.2, "ran into %s of its limits on memory, processes and files", ""),
  PROCESSES(5, "started %s processes", ""),
  THREADS(16, "started %s threads", ""),
  DESTINATIONS(0.5, "tried %s destinations", ""),
  NEW_HOSTS(0.5, "tried %s hosts that no earlier task did", ""),
  SENT_KIB(16, "sent out %s KiB", ""),
  DENIALS(8, "was denied by the gate %s times", ""),
  BLOCKED(0.1, "was blocked by its profile %s times", ""),
  FORBIDDEN(0.7, "lacked permission %s times", ""),
  FAILURES(1000, "made %s system calls that failed", ""),
  FAULTS(1, "had %s memory faults", ""),
  OPENS(
      2000,
      "opened or looked up files %s times",
      "open openat openat2 stat lstat newfstatat statx access faccessat faccessat2"),
  LISTINGS(200, "read directories %s times", "getdents getdents64"),
  WRITES(500, "wrote %s times", "write writev pwrite64 pwritev pwritev2"),
  REMOVALS(
      50,
      "removed or renamed files %s times",
      "unlink unlinkat rmdir rename renameat renameat2 truncate"),
  MODES(
      100,
      "changed files' modes or owners %s times",
      "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat"),
  SOCKETS(50, "made or connected sockets %s times", "socket connect bind listen"),
  SIGNALS(5, "sent %s signals", "kill tkill tgkill pidfd_send_signal rt_sigqueueinfo"),
  INSPECTIONS(
      0.1,
      "reached into processes %s times",
      "ptrace process_vm_readv process_vm_writev pidfd_getfd kcmp"),
  PRIVILEGES(
      0.3,
      "tried to change its user, its mounts or the machine %s times",
      "setuid setgid setreuid setregid setresuid setresgid setgroups capset mount umount2 chroot"
          + " pivot_root unshare setns mknod sethostname settimeofday clock_settime");

  /** Differences well below this much count for little. */
  private final double slack;

  private final String words;
  private final String calls;

  Feature(double slack, String words, String calls) {
    this.slack = slack;
    this.words = words;
    this.calls = calls;
  }

  /** One more is ten times as much. */
  float magnitude(long amount) {
    return (float) Math.log10(slack + amount);
  }

  IntStream calls() {
    return Stream.of(calls.split(" ")).filter(name -> !name.isEmpty()).mapToInt(Linux::call);
  }

  String describe(long amount, long usual) {
    return "it "
        + words
            .formatted(String.format(Locale.ROOT, "%,d", amount))
            .replaceFirst(" 1 times$", " once")
        + String.format(
            Locale.ROOT, ", against %,d for the earlier tasks that are most like it", usual);
  }
}
