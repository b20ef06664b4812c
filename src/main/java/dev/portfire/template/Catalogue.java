package dev.portfire.template;

import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.tenant.Tenant;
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
  private final Path workspace;
  private final Template base;

  /**
   * Pins the built guest.
   *
   * @param built holds each of the guest's files, and its checksum in NAME.sha256
   */
  public Catalogue(Path built, Path home, Owner owner) throws IOException {
    images = Disk.privateDirectory(home.resolve("images"));
    workspace = owner.workspace();
    base =
        new Template(
            "base",
            pin(built, "vmlinux"),
            pin(built, "initramfs"),
            pin(built, "root.erofs"),
            List.of(Language.values()));
  }

  private Path pin(Path built, String name) throws IOException {
    String checksum = Files.readString(built.resolve(name + ".sha256"));
    if (!checksum.matches("(?s)[0-9a-f]{64}\\s.*")) {
      throw new SetupException(built.resolve(name + ".sha256") + " does not begin with a SHA-256");
    }
    Path pinned = images.resolve(checksum.substring(0, 64));
    if (!Files.exists(pinned)) {
      Path partial = workspace.resolve(name);
      try {
        Files.move(
            Disk.chmod(Files.createLink(partial, built.resolve(name)), "r--r--r--"),
            pinned,
            StandardCopyOption.ATOMIC_MOVE);
      } catch (FileSystemException notOursOrElsewhere) {
        Files.deleteIfExists(partial);
        copy(built.resolve(name), pinned);
      }
    }
    return pinned;
  }

  private void copy(Path source, Path target) throws IOException {
    Path partial = workspace.resolve(Ids.next());
    try {
      try (FileChannel copy = FileChannel.open(Files.copy(source, partial))) {
        copy.force(true);
      }
      Files.move(Disk.chmod(partial, "r--r--r--"), target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  /** Makes a tenant's own files, if the template has such and they are not there yet. */
  public void provide(Template template) throws IOException {
    if (template.equals(base) || template.files().stream().allMatch(Files::exists)) {
      return;
    }
    synchronized (this) {
      for (int i = 0; i < base.files().size(); i++) {
        if (!Files.exists(template.files().get(i))) {
          copy(base.files().get(i), template.files().get(i));
        }
      }
    }
  }

  /** Has a tenant's own files in place of the shared ones, if it is dedicated. */
  public Template of(Tenant tenant, String name) {
    return tenant.dedicated() ? named(name).copyFor(tenant.name()) : named(name);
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
  public void removeAllBut(List<Template> used) throws IOException {
    for (Path image : Disk.list(images)) {
      if (used.stream().noneMatch(template -> template.files().contains(image))) {
        Files.delete(image);
      }
    }
  }
}
