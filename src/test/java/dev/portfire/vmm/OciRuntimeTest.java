package dev.portfire.vmm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Isolation;
import dev.portfire.model.SetupException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OciRuntimeTest {
  @ParameterizedTest
  @CsvSource({
    "GVISOR, runsc version 0.0~20221219.0, --platform=ptrace",
    "GVISOR, runsc version release-20240729.0, --platform=systrap",
    "CONTAINER, runc version 1.1.5+ds1, --rootless=true",
    "CONTAINER, runc version 2.0.0, --rootless=true",
    "CONTAINER, crun version 1.21, --cgroup-manager=disabled"
  })
  void eachGetsItsOwnFlags(Isolation level, String version, String flag) {
    assertThat(OciRuntime.of(level, version).command("id")).startsWith(flag).endsWith("id");
  }

  @ParameterizedTest
  @CsvSource({
    "GVISOR, runsc version release-20220905.0, runsc 20221219",
    "GVISOR, runsc version VERSION_MISSING, runsc 20221219",
    "GVISOR, runc version 1.1.5, runsc 20221219",
    "CONTAINER, runc version 1.0.0-rc93, runc 1.1",
    "CONTAINER, crun version 1.4.5, crun 1.8"
  })
  void oneThatIsTooOldOrUnknownIsNamed(Isolation level, String version, String needed) {
    assertThatThrownBy(() -> OciRuntime.of(level, version))
        .isInstanceOf(SetupException.class)
        .hasMessageContainingAll(needed, version);
  }
}
