package dev.portfire.vmm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Isolation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KvmTest {
  @TempDir Path root;

  private void put(String path, String content) throws IOException {
    Files.createDirectories(root.resolve(path).getParent());
    Files.writeString(root.resolve(path), content);
  }

  @Test
  void onlyHardwareKvmIsUsable() throws IOException {
    put("proc/cpuinfo", "model name : svm\nflags\t\t: fpu svm_lock hypervisor\n");
    assertThat(Kvm.obstacle(root).orElseThrow()).contains("neither vmx nor svm");
    put("proc/cpuinfo", "processor : 0\nflags\t\t: fpu vmx\n");
    assertThat(Kvm.obstacle(root).orElseThrow()).contains("modprobe");
    put("dev/kvm", "");
    assertThat(Kvm.obstacle(root)).isEmpty();
    put("sys/module/kvm_pvm/refcnt", "");
    assertThat(Kvm.obstacle(root).orElseThrow()).contains("PVM");
  }

  @Test
  void theStrongestAllowedIsChosenAndNeverAWeakerOne() {
    Set<Isolation> all = EnumSet.allOf(Isolation.class);
    assertThat(Backends.choose(all, Optional.empty(), true)).isEqualTo(Isolation.MICROVM);
    assertThat(Backends.choose(all, Optional.empty(), false)).isEqualTo(Isolation.MICROVM_UNJAILED);
    assertThat(Backends.choose(all, Optional.of("no KVM"), true)).isEqualTo(Isolation.EMULATED);
    assertThatThrownBy(
            () -> Backends.choose(Set.of(Isolation.MICROVM), Optional.of("no KVM"), true))
        .hasMessageEndingWith("no KVM");
    assertThatThrownBy(() -> Backends.choose(Set.of(Isolation.MICROVM), Optional.empty(), false))
        .hasMessageContaining("needs root");
  }
}
