package dev.portfire.daemon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class SettingsTest {
  private static Settings with(String variable, String value) {
    return new Settings(Map.of("HOME", "/h", variable, value), new Properties());
  }

  @Test
  void theDefaults() {
    Settings settings = with("PORTFIRE_POOL_SIZE", " ");
    assertThat(List.of(settings.home().path(), settings.cache()))
        .containsExactly(Path.of("/h/.local/state/portfire"), Path.of("/h/.cache/portfire"));
    assertThat(with("XDG_STATE_HOME", "/s").home().path()).isEqualTo(Path.of("/s/portfire"));
    assertThat(settings.poolSize()).isEqualTo(4);
    assertThat(settings.limits().ceilings())
        .isEqualTo(new Limits(3_600_000, 3_600_000, 4096, 400, 4096, 4096, 32 << 20));
    assertThat(Listen.parse(Listen.DEFAULT)).isEqualTo(new Listen("127.0.0.1", 7411));
  }

  @Test
  void aPropertyWinsOverItsVariable() {
    var properties = new Properties();
    properties.setProperty("portfire.limits.default.tmp-mib", "7");
    assertThat(
            new Settings(Map.of("PORTFIRE_LIMITS_DEFAULT_TMP_MIB", "8"), properties)
                .limits()
                .defaults()
                .tmpMib())
        .isEqualTo(7);
  }

  @Test
  void valuesFromAWindowsEnvFile() {
    assertThat(with("PORTFIRE_POOL_SIZE", "2\r").poolSize()).isEqualTo(2);
    assertThat(with("PORTFIRE_ISOLATION_ENABLED", "MicroVM, Emulated,\r").isolations())
        .containsOnly(Isolation.MICROVM, Isolation.EMULATED);
    assertThat(with("PORTFIRE_SNAPSHOTS_ENABLED", "FALSE").useSnapshots()).isFalse();
  }

  @Test
  void noDefaultEscapesItsCeiling() {
    assertThat(with("PORTFIRE_LIMITS_CEILING_MEMORY_MIB", "64").limits().defaults().memoryMib())
        .isEqualTo(64);
    assertThat(with("PORTFIRE_LIMITS_CEILING_CPU_MS", "900").limits().defaults().cpuMs())
        .isEqualTo(900);
    assertThatThrownBy(with("PORTFIRE_LIMITS_DEFAULT_MEMORY_MIB", "5000")::limits)
        .hasMessageContaining("from 16 to 4096");
  }

  @Test
  void mistakesStopTheStart() {
    assertThatThrownBy(with("PORTFIRE_POOL_SIZE", "four")::poolSize)
        .hasMessageStartingWith("portfire.pool.size (PORTFIRE_POOL_SIZE) must be");
    assertThatThrownBy(with("PORTFIRE_ISOLATION_ENABLED", "kvm")::isolations)
        .hasMessageContaining("\"kvm\"");
    assertThatThrownBy(with("PORTFIRE_ISOLATION_ENABLE", "microvm")::checkNames)
        .hasMessageEndingWith("Did you mean PORTFIRE_ISOLATION_ENABLED?");
    assertThatThrownBy(with("PORTFIRE_ISOLATION", "microvm")::checkNames)
        .hasMessageEndingWith("Did you mean PORTFIRE_ISOLATION_ENABLED?");
    with("PORTFIRE_SERVICE_HOST", "what Kubernetes adds").checkNames();
  }

  @Test
  void everySettingAndErrorIsDocumented() throws IOException {
    assertThat(Files.readString(Path.of("docs/settings.md")))
        .contains(Arrays.stream(Setting.values()).map(Setting::variable).toList());
    assertThat(Files.readString(Path.of("docs/api.md")))
        .contains(Arrays.stream(ErrorCode.values()).map(code -> "`" + code.word() + "`").toList());
  }
}
