package dev.portfire.gate;

import dev.portfire.model.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;

/** Files that are made once for an installation, by whichever process comes first. */
final class KeyFiles {
  private KeyFiles() {}

  interface Maker {
    String make() throws IOException, GeneralSecurityException;
  }

  static String readOrMake(Path file, Maker maker) throws IOException, GeneralSecurityException {
    if (!Files.exists(file)) {
      try (var _ = Disk.lock(file.resolveSibling("keys.lock"), Duration.ofMinutes(1))) {
        if (!Files.exists(file)) {
          Disk.writeAtomically(file, maker.make());
        }
      }
    }
    return Disk.readText(file, 64 << 10);
  }
}
