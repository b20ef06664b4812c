package dev.portfire.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limits;
import dev.portfire.tenant.Load;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  private static final Sizing.Host HOST = new Sizing.Host(10_000, 2000, 4);

  @TempDir Path directory;

  private Settings withFile(String content, Charset charset) throws IOException {
    return new Settings(
        Map.of(
            "PORTFIRE_CONFIG",
            Files.writeString(directory.resolve("portfire.conf"), content, charset).toString(),
            "PORTFIRE_QUEUE_SIZE",
            "7"),
        new Properties());
  }

  @Test
  void aFileAsPeopleSaveIt() throws IOException {
    for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16LE)) {
      Settings settings =
          withFile(
              String.join(
                  "\r\n",
                  "\uFEFF# note",
                  "",
                  "  Pool.Size\t= 2 # two",
                  "portfire.queue.size: 9",
                  "PORTFIRE_QUEUE_MIB=\"5\"",
                  "tls.key = 'a #b\\c'",
                  "listen =",
                  ""),
              charset);
      Sizing sizing = Sizing.of(settings, HOST);
      assertThat(List.of(sizing.poolSize(), sizing.queueSize(), (int) sizing.queueMib()))
          .containsExactly(2, 7, 5);
      assertThat(settings.path(Setting.TLS_KEY)).contains(directory.resolve("a #b\\c"));
      assertThat(settings.text(Setting.LISTEN)).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          pool.sise = 2                  | line 2: "pool.sise" is not a setting. Did you mean pool.size?
          colour = red                   | line 2: "colour" is not a setting
          [pool]                         | line 2: expected key = value
          Patience = 2                   | line 2: "Patience" was already set at
          oidc.roles = ops=admin         | needs portfire.oidc.issuer too
          oidc.issuer = http://a.test    | portfire.oidc.issuer (FILE, line 2) must be like https://
          kernel = tuned                 | can only be set by the variable PORTFIRE_KERNEL
          pool.size = 1,000              | portfire.pool.size (FILE, line 2) must be a whole number
          egress.allow-private = 10.0.0.0/8 a.test | (FILE, line 2) cannot be used: "a.test" is not valid
          egress.proxy = socks5://a:secret@b | portfire.egress.proxy (FILE, line 2) cannot be used: it must be like
          egress.ca-file = portfire.conf | it holds no certificate
          vault.address = http://127.0.0.1 | it needs one of portfire.vault.token and
          tools.directories = shared   | must be absolute paths
          log.format = xml               | portfire.log.format (FILE, line 2) must be text or json
          listen = 7411                  | portfire.listen (FILE, line 2) must be like
          listen = 0.0.0.0:7411          | or portfire.listen.insecure=true
          tls.key = key.pem              | must be set together
          tracing.endpoint = collector   | portfire.tracing.endpoint (FILE, line 2) must be like
          isolation.enabled = ,          | must be a list of
          audit.retention-days = 0       | from 1 to 36500
          """)
  void aMistakeInTheFileIsNamed(String line, String message) {
    assertThatThrownBy(() -> DaemonOptions.check(withFile("patience = 1\n" + line, UTF_8)))
        .hasMessageContaining(
            message.replace("FILE", directory.resolve("portfire.conf").toString()));
  }

  @Test
  void thePackagedFileDemandsTheJailerAndShowsOnlyRealSettings() throws IOException {
    String packaged = Files.readString(Path.of("systemd/portfire.conf"));
    assertThat(withFile(packaged, UTF_8).isolations()).containsExactly(Isolation.MICROVM);
    Path key = Files.writeString(Files.createTempFile(directory, "key", ""), "ab".repeat(32));
    assertThat(
            EngineOptions.of(
                    withFile(
                        "fleet.key-file = "
                            + key
                            + "\n"
                            + packaged.replaceAll(
                                "(?m)^#(?!queue.mib|egress.ca-file|store.password-file|fleet.key-file)(\\w)",
                                "$1"),
                        UTF_8))
                .sizing()
                .poolSize())
        .isEqualTo(4);
  }

  @Test
  void vmsTheHeapAndTheSystemShareTheHost() {
    Sizing sizing = Sizing.of(with("A", ""), HOST);
    assertThat(sizing.forRuns(496))
        .isEqualTo(new Load(16, 10_000 - 1000 - 2000 - 256 - 4 * 496, 1000, 800));
    assertThat(Sizing.of(with("A", ""), new Sizing.Host(2048, 400, 1)).poolSize(496)).isEqualTo(1);
    assertThatThrownBy(() -> Sizing.of(with("PORTFIRE_POOL_SIZE", "13"), HOST).poolSize(496))
        .hasMessageContaining("portfire.pool.size of 13 need 6944 MiB");
    assertThat(Sizing.of(with("PORTFIRE_POOL_MAX_SIZE", "6"), HOST).forRuns(496).memoryMib())
        .isEqualTo(sizing.forRuns(496).memoryMib() - 2 * 496);
    assertThatThrownBy(() -> Sizing.of(with("PORTFIRE_POOL_MAX_SIZE", "13"), HOST).forRuns(496))
        .hasMessageContaining("portfire.pool.max-size of 13 need 6944 MiB");
  }

  private static Settings with(String variable, String value) {
    return new Settings(Map.of("HOME", "/h", variable, value), new Properties());
  }

  @Test
  void theDefaults() {
    Settings settings = with("PORTFIRE_POOL_SIZE", " ");
    assertThat(List.of(settings.home().path(), settings.cache()))
        .containsExactly(Path.of("/h/.local/state/portfire"), Path.of("/h/.cache/portfire"));
    assertThat(with("XDG_STATE_HOME", "/s").home().path()).isEqualTo(Path.of("/s/portfire"));
    assertThat(Sizing.of(settings, HOST).poolSize(496)).isEqualTo(4);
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
    assertThat(Sizing.of(with("PORTFIRE_POOL_SIZE", "2\r"), HOST).poolSize()).isEqualTo(2);
    assertThat(with("PORTFIRE_ISOLATION_ENABLED", "MicroVM, Emulated,\r").isolations())
        .containsOnly(Isolation.MICROVM, Isolation.EMULATED);
    assertThat(with("PORTFIRE_SNAPSHOTS_ENABLED", "FALSE").flag(Setting.SNAPSHOTS_ENABLED, true))
        .isFalse();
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
    assertThatThrownBy(() -> Sizing.of(with("PORTFIRE_POOL_SIZE", "four"), HOST))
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
        .contains(
            Arrays.stream(Setting.values())
                .map(setting -> "`" + setting.key().substring("portfire.".length()) + "`")
                .toList());
    assertThat(Files.readString(Path.of("docs/api.md")))
        .contains(Arrays.stream(ErrorCode.values()).map(code -> "`" + code.word() + "`").toList());
  }
}
