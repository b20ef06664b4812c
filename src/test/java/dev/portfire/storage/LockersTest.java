package dev.portfire.storage;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LockersTest {
  private static final byte[] CONTENT = "known plaintext ".repeat(50_000).getBytes(UTF_8);

  @TempDir Path home;
  private Lockers lockers;
  private String id;

  private Path file(String name) {
    return home.resolve("lockers").resolve(id).resolve(name);
  }

  @BeforeEach
  void fill() throws IOException {
    lockers = new Lockers(home);
    Locker locker = lockers.make(new Undo());
    id = locker.id();
    locker.put("part", CONTENT);
  }

  @Test
  void anyChangeToAPartIsFound() throws IOException {
    byte[] sealed = Files.readAllBytes(file("part"));
    assertThat(new String(sealed, ISO_8859_1)).doesNotContain("plaintext");
    assertThat(lockers.open(id).get("part")).isEqualTo(CONTENT);
    int lastRecord = 4 + 8 + 16;
    for (int at :
        List.of(0, 16, 20, sealed.length / 2, sealed.length - lastRecord, sealed.length - 1)) {
      byte[] flipped = sealed.clone();
      flipped[at] ^= 1;
      for (byte[] wrong : List.of(flipped, Arrays.copyOf(sealed, at))) {
        Files.write(file("part"), wrong);
        assertThatThrownBy(() -> lockers.open(id).get("part")).hasMessageContaining("damaged");
      }
    }
    Files.write(file("other"), sealed);
    assertThatThrownBy(() -> lockers.open(id).get("other")).hasMessageContaining("damaged");
  }

  @Test
  void aRotationEndsTheOldKeyAndOneThatWasCutShortLosesNothing() throws IOException {
    Path keys = home.resolve(Lockers.KEY_FILE);
    String old = Files.readString(keys);
    Files.writeString(keys, "\uFEFF" + "AB".repeat(32) + "\r\n\r\n" + old);
    assertThat(lockers.open(id).get("part")).isEqualTo(CONTENT);
    assertThat(lockers.rotate()).isEqualTo(1);
    assertThat(lockers.open(id).get("part")).isEqualTo(CONTENT);

    Files.writeString(keys, old);
    assertThatThrownBy(() -> lockers.open(id)).hasMessageContaining("no key");
    Files.delete(keys);
    assertThatThrownBy(() -> lockers.make(new Undo())).hasMessageContaining("is missing");
  }

  @Test
  void onlyWhatNoRecordCanNameIsSwept() throws IOException {
    lockers.sweep(Set.of(id));
    lockers.sweep(Set.of());
    assertThat(file("part")).as("an old database destroys nothing").exists();
    lockers.loosen(id);
    lockers.sweep(Set.of());
    assertThat(home.resolve("lockers")).isEmptyDirectory();
  }

  @Test
  void anOlderBackupsKeysDoNotLockOutWhatIsThere(@TempDir Path backup) throws IOException {
    Files.copy(home.resolve(Lockers.KEY_FILE), backup.resolve(Lockers.KEY_FILE));
    String old = Files.readString(backup.resolve(Lockers.KEY_FILE));
    lockers.rotate();
    Lockers.addKeys(home, backup);
    Files.write(
        home.resolve(Lockers.KEY_FILE), Files.readAllBytes(backup.resolve(Lockers.KEY_FILE)));
    assertThat(lockers.open(id).get("part")).isEqualTo(CONTENT);
    assertThat(home.resolve(Lockers.KEY_FILE)).content().contains(old.strip());
  }
}
