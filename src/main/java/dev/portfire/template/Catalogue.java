package dev.portfire.template;

import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.vmm.Owner;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/** The templates. Their files are kept in the home by digest, so a new build never alters them. */
public final class Catalogue {
  private final Path images;
  private final Template base;

  /**
   * Pins the built guest.
   *
   * @param built holds each of the guest's files, and its checksum in NAME.sha256
   */
  public Catalogue(Path built, Path home, Owner owner) throws IOException {
    images = Disk.privateDirectory(home.resolve("images"));
    base =
        new Template(
            "base",
            pin(built, "vmlinux", owner),
            pin(built, "initramfs", owner),
            pin(built, "root.erofs", owner),
            List.of(Language.values()));
  }

  private Path pin(Path built, String name, Owner owner) throws IOException {
    String checksum = Files.readString(built.resolve(name + ".sha256"));
    if (!checksum.matches("(?s)[0-9a-f]{64}\\s.*")) {
      throw new SetupException(built.resolve(name + ".sha256") + " does not begin with a SHA-256");
    }
    Path pinned = images.resolve(checksum.substring(0, 64));
    if (!Files.exists(pinned)) {
      Path partial = owner.workspace().resolve(name);
      try {
        Files.createLink(partial, built.resolve(name));
      } catch (FileSystemException anotherFileSystem) {
        Files.copy(built.resolve(name), partial);
        try (FileChannel copy = FileChannel.open(partial)) {
          copy.force(true);
        }
      }
      Files.move(Disk.chmod(partial, "r--r--r--"), pinned, StandardCopyOption.ATOMIC_MOVE);
    }
    return pinned;
  }

  public Template base() {
    return base;
  }

  public Template named(String name) {
    if (!name.equalsIgnoreCase(base.name())) {
      throw Refusal.of(
          ErrorCode.UNKNOWN_TEMPLATE, "template", Text.quote(name) + " is not one of [base]");
    }
    return base;
  }

  /** Only safe while no other process uses the home. */
  public void removeUnused() throws IOException {
    for (Path image : Disk.list(images)) {
      if (!List.of(base.kernel(), base.initramfs(), base.root()).contains(image)) {
        Files.delete(image);
      }
    }
  }
}
