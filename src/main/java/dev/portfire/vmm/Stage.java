package dev.portfire.vmm;

import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;

/**
 * A jail's place on tmpfs, for a guest's memory in the clear. A link in its manifest leads there.
 */
final class Stage {
  private static final Path TMPFS = Path.of("/dev/shm");
  private static final String LINK = "stage";

  private Stage() {}

  static Path make(Path manifest) throws IOException {
    if (!Files.getFileStore(TMPFS).type().equals("tmpfs")) {
      throw new IOException(
          TMPFS + " is not a tmpfs, and a guest's memory must not reach a disk unencrypted");
    }
    Path stage = TMPFS.resolve("portfire-" + Ids.next());
    Files.createSymbolicLink(manifest.resolve(LINK), stage);
    return Files.createDirectory(
        stage, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  /** After a reboot, anybody may have taken the name. */
  static Optional<Path> find(Path manifest) throws IOException {
    try {
      Path stage = Files.readSymbolicLink(manifest.resolve(LINK));
      return Files.getOwner(stage, LinkOption.NOFOLLOW_LINKS).equals(Files.getOwner(manifest))
          ? Optional.of(stage)
          : Optional.empty();
    } catch (NoSuchFileException none) {
      return Optional.empty();
    }
  }

  static void remove(Path manifest) throws IOException {
    Optional<Path> stage = find(manifest);
    if (stage.isPresent()) {
      Disk.removeTree(stage.get());
    }
  }
}
