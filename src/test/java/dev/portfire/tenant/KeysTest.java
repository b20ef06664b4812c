package dev.portfire.tenant;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.SetupException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeysTest {
  private static final String KEY = "e2b_" + "ab".repeat(20);

  @TempDir Path home;

  @Test
  void aKeyFileAsEditorsSaveIt() throws IOException {
    Keys keys =
        Keys.open(
            Files.writeString(
                home.resolve("key"), "\uFEFF\r\n" + KEY.toUpperCase(Locale.ROOT) + " \r\n\r\n"));
    assertThat(keys.authenticate("bearer " + KEY, null)).isEqualTo(Caller.ADMIN);
    assertThat(keys.authenticate("Basic from-a-proxy", KEY)).isEqualTo(Caller.ADMIN);
    assertThatThrownBy(() -> keys.authenticate("Bearer " + KEY + "0", KEY))
        .hasMessage("the key is not valid");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "e2b_ab", "password"})
  void aWeakKeyStopsTheStartAndIsLeftAlone(String content) throws IOException {
    Path file = Files.writeString(home.resolve("key"), content);
    assertThatThrownBy(() -> Keys.open(file)).isInstanceOf(SetupException.class);
    assertThat(file).hasContent(content);
  }
}
