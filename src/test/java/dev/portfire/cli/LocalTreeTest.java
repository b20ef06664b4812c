package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.sandbox.Tars;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An archive from a guest is hostile. */
class LocalTreeTest {
  @TempDir Path directory;

  /** Each member is a file's name, or a link's with an arrow and its target. */
  private void unpack(String... members) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (TarArchiveOutputStream tar = Tars.writer(bytes, UTF_8)) {
      for (String member : members) {
        String[] names = member.split(" -> ", -1);
        var entry =
            new TarArchiveEntry(
                names[0],
                names.length > 1 ? TarConstants.LF_SYMLINK : TarConstants.LF_NORMAL,
                true);
        entry.setLinkName(names[names.length - 1]);
        entry.setMode(06777);
        tar.putArchiveEntry(entry);
        tar.closeArchiveEntry();
      }
    }
    LocalTree.unpack(
        new ByteArrayInputStream(bytes.toByteArray()),
        directory.resolve("into"),
        new Progress(false));
  }

  @Test
  void nothingIsWrittenOutsideItsDirectory() throws IOException {
    Path victim = Files.writeString(directory.resolve("victim"), "whole");
    assertThatThrownBy(() -> unpack("../victim")).hasMessageContaining("climbs out");
    assertThatThrownBy(() -> unpack("up -> ..", "up/victim"))
        .hasMessageContaining("through a link");
    unpack("same -> " + victim, "same", "/victim");
    assertThat(victim).hasContent("whole");
    assertThat(Files.getAttribute(directory.resolve("into/same"), "unix:mode")).isEqualTo(0100755);
  }

  @Test
  void aHugeNameIsRefusedBeforeItIsHeld() {
    var name = new TarArchiveEntry("././@LongLink", TarConstants.LF_GNUTYPE_LONGNAME);
    name.setSize(1 << 20);
    byte[] archive = "a".repeat(2 << 20).getBytes(UTF_8);
    name.writeEntryHeader(archive);
    assertThatThrownBy(
            () ->
                LocalTree.unpack(new ByteArrayInputStream(archive), directory, new Progress(false)))
        .hasMessageContaining("a header is over 256 KiB");
  }
}
