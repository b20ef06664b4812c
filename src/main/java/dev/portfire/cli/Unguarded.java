package dev.portfire.cli;

import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.commons.compress.archivers.cpio.CpioArchiveEntry;
import org.apache.commons.compress.archivers.cpio.CpioArchiveOutputStream;
import org.apache.commons.compress.archivers.cpio.CpioConstants;

/** A guest without filters or probes, as a baseline to measure and to test those against. */
public final class Unguarded {
  private Unguarded() {}

  /** Makes it in a new directory, and returns the variables that have a daemon use it. */
  public static Map<String, String> from(Path app, Path directory) throws IOException {
    return marked(app, directory, "unguarded");
  }

  /** The same, but with the default profile's filter. */
  static Map<String, String> withProfile(Path app, Path directory) throws IOException {
    return marked(app, directory, "unwatched");
  }

  private static Map<String, String> marked(Path app, Path directory, String name)
      throws IOException {
    Files.createDirectory(directory);
    for (Path file : Disk.list(app)) {
      if (!file.getFileName().toString().startsWith("initramfs")) {
        Files.createSymbolicLink(directory.resolve(file.getFileName()), file);
      }
    }
    Path initramfs = directory.resolve("initramfs");
    try (OutputStream out = Files.newOutputStream(initramfs);
        var more = new CpioArchiveOutputStream(out)) {
      Files.copy(app.resolve("initramfs"), out);
      var mark = new CpioArchiveEntry(name); // which the agent's boot.c looks for
      mark.setMode(CpioConstants.C_ISREG);
      more.putArchiveEntry(mark);
      more.closeArchiveEntry();
    }
    Files.writeString(
        directory.resolve("initramfs.sha256"), Digests.of(initramfs) + "  initramfs\n");
    return Map.of("_JAVA_OPTIONS", "-Dportfire.app=\"" + directory + "\"");
  }
}
