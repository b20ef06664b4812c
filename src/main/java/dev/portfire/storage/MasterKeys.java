package dev.portfire.storage;

import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * The file of keys that wrap the lockers' own: one to a line, newest first. It has several only
 * during a rotation, and after a restore.
 */
final class MasterKeys {
  private static final int KEY_BYTES = 32;

  private final Path file;

  /** A fleet's, which are in no file. */
  private final @Nullable List<String> shared;

  MasterKeys(Path file) {
    this.file = file;
    shared = null;
  }

  MasterKeys(String text) {
    file = Path.of(Lockers.KEY_FILE);
    shared = text.lines().map(String::strip).filter(line -> !line.isEmpty()).toList();
  }

  static String random() {
    return HexFormat.of().formatHex(Ids.randomBytes(KEY_BYTES));
  }

  boolean exist() {
    return Files.exists(file);
  }

  List<String> read() throws IOException {
    if (shared != null) {
      return shared;
    }
    List<String> keys =
        Disk.readText(file, 64 << 10)
            .lines()
            .map(String::strip)
            .filter(line -> !line.isEmpty())
            .toList();
    if (keys.isEmpty() || !keys.stream().allMatch(key -> key.matches("[0-9a-fA-F]{64}"))) {
      throw new IOException(
          file + " must have 64 hex digits on each line. Put it back from a backup");
    }
    return keys;
  }

  void addNew() throws IOException {
    Disk.writeAtomically(file, random() + "\n" + (exist() ? String.join("\n", read()) + "\n" : ""));
  }

  void addAll(MasterKeys newer) throws IOException {
    if (exist() && newer.exist()) {
      Disk.writeAtomically(
          file,
          Stream.concat(newer.read().stream(), read().stream())
              .distinct()
              .collect(Collectors.joining("\n", "", "\n")));
    }
  }

  void dropOld() throws IOException {
    Disk.writeAtomically(file, read().getFirst() + "\n");
  }

  private static Cipher cipher(int mode, String master, String locker)
      throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AES/KW/NoPadding");
    cipher.init(
        mode, new SecretKeySpec(Ciphers.derive(HexFormat.of().parseHex(master), locker), "AES"));
    return cipher;
  }

  /** By RFC 3394, for that locker alone. */
  String wrap(String locker, byte[] key) throws IOException {
    try {
      return HexFormat.of()
          .formatHex(cipher(Cipher.ENCRYPT_MODE, read().getFirst(), locker).doFinal(key));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has AES", e);
    }
  }

  Optional<byte[]> unwrap(String locker, String wrapped) throws IOException {
    for (String master : read()) {
      try {
        return Optional.of(
            cipher(Cipher.DECRYPT_MODE, master, locker)
                .doFinal(HexFormat.of().parseHex(wrapped.strip())));
      } catch (GeneralSecurityException | IllegalArgumentException another) {
        // The next may be the one.
      }
    }
    return Optional.empty();
  }
}
