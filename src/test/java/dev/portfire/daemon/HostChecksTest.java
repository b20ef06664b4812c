package dev.portfire.daemon;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Disk;
import dev.portfire.model.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostChecksTest {
  private static final String FIT_HOST =
      """
      proc/sys/kernel/osrelease 6.12.1-amd64
      proc/cpuinfo flags : fpu vmx
      proc/cmdline ro quiet loglevel=1
      proc/swaps Filename Type
      proc/mounts cgroup2 /sys/fs/cgroup cgroup2 rw,favordynmods 0 0
      sys/class/misc/kvm/dev 10:232
      sys/module/kvm_intel/parameters/ept Y
      sys/module/kvm/parameters/nx_huge_pages never
      sys/module/kvm/parameters/min_timer_period_us 500
      sys/fs/cgroup/cgroup.controllers cpuset cpu io memory pids
      sys/kernel/mm/ksm/run 0
      sys/devices/system/cpu/smt/active 0
      sys/devices/system/cpu/vulnerabilities/itlb_multihit Not affected
      sys/devices/system/edac/mc/mc0 present
      """;

  @TempDir Path root;

  private void put(String line) throws IOException {
    String[] parts = line.split(" ", 2);
    Files.createDirectories(root.resolve(parts[0]).getParent());
    Files.writeString(root.resolve(parts[0]), parts[1].replace('~', '\n') + "\n");
  }

  private List<Finding> faults() throws IOException {
    return new HostChecks(root)
        .all().stream().filter(finding -> finding.verdict() != Finding.Grade.OK).toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          proc/sys/kernel/osrelease 5.4.0                                                | fail kernel
          proc/cpuinfo flags : fpu                                                       | fail kvm
          sys/module/kvm_pvm/refcnt 0                                                    | fail kvm
          proc/cpuinfo flags : vmx hypervisor                                            | warn bare-metal
          sys/class/misc/kvm/dev 10:1                                                    | fail kvm-device
          sys/module/kvm_intel/parameters/ept N                                          | warn nested-paging
          sys/fs/cgroup/cgroup.controllers cpuset io memory pids                         | fail cgroups
          sys/fs/cgroup/cgroup.controllers cpu memory pids                               | warn cgroups
          proc/mounts cgroup2 /sys/fs/cgroup cgroup2 rw 0 0                              | warn cgroup-moves
          proc/swaps Filename~/swap file                                                 | warn swap
          sys/kernel/mm/ksm/run 1                                                        | fail page-merging
          sys/devices/system/cpu/smt/active 1                                            | warn smt
          sys/devices/system/cpu/vulnerabilities/mds Vulnerable: no microcode            | fail cpu-flaws
          sys/devices/system/cpu/vulnerabilities/itlb_multihit KVM: Mitigation: split    | fail nx-huge-pages
          sys/module/kvm/parameters/nx_huge_pages N                                      | warn nx-huge-pages
          sys/module/kvm/parameters/min_timer_period_us 200                              | warn timers
          proc/cmdline ro quiet                                                          | warn console
          """)
  void eachFaultIsFoundAloneAndHasAFix(String change, String expected) throws IOException {
    for (String line : FIT_HOST.lines().toList()) {
      put(line);
    }
    assertThat(faults()).isEmpty();
    put(change);
    assertThat(faults())
        .singleElement()
        .matches(finding -> !finding.fix().isEmpty())
        .extracting(finding -> finding.verdict().word() + " " + finding.check())
        .isEqualTo(expected);
  }

  @Test
  void aFirecrackerThatIsOldOrOpenToOthersFails() throws IOException {
    for (String name : List.of("firecracker", "jailer")) {
      put(name + " #!/bin/sh~echo Firecracker v1.16.1 # GLIBC_");
      Disk.chmod(root.resolve(name), "rwxrwxrwx");
    }
    assertThat(Doctor.firecracker(Optional.of(root)))
        .singleElement()
        .extracting(Finding::detail)
        .asString()
        .contains("1.17 or later");
    put("firecracker #!/bin/sh~echo Firecracker v1.18.0 # GLIBC_");
    assertThat(Doctor.firecracker(Optional.of(root)))
        .extracting(finding -> finding.verdict().word())
        .containsExactly("ok", "warn", "fail");
  }
}
